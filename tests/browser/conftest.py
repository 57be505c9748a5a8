import shutil
from contextlib import ExitStack

import pytest
from proxying import PUBLIC_NAME, tls_proxy
from support import require, serving


@pytest.fixture(scope="session")
def address(caltech):
    """The app on the real photos."""
    with serving(
        "serve", "-w", caltech.folder, "--public-name", PUBLIC_NAME, "--allow-changes"
    ) as server:
        yield server.address


@pytest.fixture
def proxy(tmp_path):
    """Starts nginx with TLS, and returns the address at which it serves a local server."""
    require(shutil.which("nginx") and shutil.which("openssl"), "install nginx and openssl")
    with ExitStack() as stack:
        yield lambda address: stack.enter_context(tls_proxy(address, tmp_path / "nginx"))
