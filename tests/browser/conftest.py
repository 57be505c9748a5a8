import os
import shutil
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect, sync_playwright
from proxying import tls_proxy
from support import require, serving

PATIENCE_MS = int(os.environ.get("SURF_TEST_PATIENCE_MS", 120_000))


@pytest.fixture(scope="module")
def browser():
    chromium = os.environ.get("SURF_CHROMIUM") or shutil.which("chromium")
    require(chromium, "install Chromium, or set SURF_CHROMIUM to a browser of its family")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    # The proxy's certificate is made by the test.
    with browser.new_context(
        viewport={"width": 1440, "height": 900}, ignore_https_errors=True
    ) as context:
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()
        errors = []
        page.on("pageerror", lambda error: errors.append(error.message))
        yield page
        assert errors == []
        expect(page.get_by_test_id("stException")).to_have_count(0)


@pytest.fixture(scope="session")
def address(caltech):
    """The app on the real photos."""
    with serving("serve", "-w", caltech.folder) as server:
        yield server.address


@pytest.fixture
def proxy(tmp_path):
    """Starts nginx with TLS, and returns the address at which it serves a local server."""
    require(shutil.which("nginx") and shutil.which("openssl"), "install nginx and openssl")
    with ExitStack() as stack:
        yield lambda address: stack.enter_context(tls_proxy(address, tmp_path / "nginx"))
