"""Helpers that several test modules share."""

import io
import os
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager, suppress
from typing import NamedTuple

import numpy as np
import psutil
import pytest
from PIL import ImageCms

COMMAND = [sys.executable, "-m", "explorer"]
TOKEN = "made-by-the-tests"


def require(present, remedy):
    """Skip without it, except in CI, where nothing may be skipped."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(remedy)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)


def kill_tree(process):
    with suppress(psutil.NoSuchProcess):
        for each in [*psutil.Process(process.pid).children(recursive=True), process]:
            with suppress(psutil.NoSuchProcess):
                each.kill()
    process.wait()


class Server(NamedTuple):
    address: str
    process: subprocess.Popen

    @property
    def owners_link(self):
        return f"{self.address}/?token={TOKEN}"


def sign_in(page, address):
    """Gives this browser the owner's cookie for the server at `address`, and opens no page."""
    assert page.request.get(f"{address}/?token={TOKEN}", max_redirects=0).status == 303


@contextmanager
def serving(*arguments, port=None, command=COMMAND):
    """Runs a server command on a loopback port, until the block ends."""
    port = port or free_port()
    address = f"http://127.0.0.1:{port}"
    process = subprocess.Popen(
        [*command, *map(str, arguments), "--port", str(port)],
        env=os.environ | {"STREAMLIT_SERVER_HEADLESS": "true", "SURF_TOKEN": TOKEN},
    )

    def is_up():
        assert process.poll() is None, "the server stopped"
        with suppress(OSError), urllib.request.urlopen(address, timeout=5):
            return True

    try:
        wait_until(is_up)
        yield Server(address, process)
    finally:
        kill_tree(process)


def encoded(image, kind="PNG", **options):
    data = io.BytesIO()
    image.save(data, kind, **options)
    return data.getvalue()


def swapped_profile():
    """An ICC profile like sRGB's, in which the first channel is blue and the third red."""
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    return profile.replace(b"rXYZ", b"....", 1).replace(b"bXYZ", b"rXYZ").replace(b"....", b"bXYZ")


def zero_the_end(path, count=64):
    """Overwrite an array's last bytes, which leaves the file's size and header as they were."""
    data = path.read_bytes()
    assert any(data[-count:])
    path.write_bytes(data[:-count] + bytes(count))


def assert_same_results(first, second):
    """The same banks and scores, but for their last digits."""
    names = first.store.names("scores/*.safetensors")
    assert names == second.store.names("scores/*.safetensors")
    assert names
    for name in names:
        ours, theirs = (each.store.read_arrays(name)["mae"] for each in (first, second))
        np.testing.assert_allclose(ours, theirs, atol=1e-3, err_msg=name)
    for name in first.store.names("banks/*.safetensors"):
        ours, theirs = (each.store.read_arrays(name)["vectors"] for each in (first, second))
        np.testing.assert_allclose(ours, theirs, rtol=2e-3, atol=1e-3, err_msg=name)


def own_model(weights, names):
    """The options that give `build` the tiny network's weights as a user's file."""
    names = ("--class-names", ",".join(names))
    return ("--model", weights, "--arch", "tiny", *names, "--preprocessing", "architecture")
