"""Downloads that fail say why, and the shipped model's base is the one that it was trained on."""

import errno
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import huggingface_hub
import pytest
from support import free_port

from explorer.errors import Unavailable, UserError
from explorer.models.loading import hub
from explorer.models.training.recipe import RESNET50
from explorer.workspace.building.opening import open_workspace
from explorer.workspace.building.options import BuildOptions

ANSWERS = {
    "absent": (404, "RepoNotFound"),
    "gated": (403, "GatedRepo"),
    "private": (403, ""),
    "down": (503, ""),
}


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        status, code = ANSWERS.get(self.path.strip("/"), (200, ""))
        if self.path == "/busy" and not getattr(self.server, "was_asked", False):
            status, self.server.was_asked = 429, True
        self.send_response(status)
        self.send_header("X-Error-Code", code)
        self.end_headers()


@pytest.fixture
def local_hub(monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        ports = {"offline": free_port()}

        def address(repository, name):
            kind = repository.removeprefix("someone/")
            return f"http://127.0.0.1:{ports.get(kind, server.server_port)}/{kind}"

        def fill_the_disk(repository, name):
            raise OSError(errno.ENOSPC, "No space left on device")

        monkeypatch.setattr(huggingface_hub, "hf_hub_url", address)
        monkeypatch.setattr(huggingface_hub, "hf_hub_download", fill_the_disk)
        monkeypatch.setattr(hub, "_PAUSES", (0, 0))
        yield
        server.shutdown()


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("absent", "no such model"),
        ("gated", "accept its terms"),
        ("private", r"refused \(403\)"),
        ("busy", "is full"),
        ("large", "is full"),
        ("offline", "connect to the internet"),
    ],
)
def test_a_failed_download_names_its_cause(local_hub, name, cause):
    with pytest.raises(Unavailable, match=cause) as raised:
        hub.pretrained_file(f"someone/{name}", "model.safetensors")
    assert ("internet" in str(raised.value)) == (name == "offline")


def test_a_hub_that_stays_busy_leaves_no_workspace_of_another_model(
    local_hub, monkeypatch, tmp_path
):
    address = huggingface_hub.hf_hub_url("someone/down", "")
    monkeypatch.setattr(huggingface_hub, "hf_hub_url", lambda repository, name: address)
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda repository, name: None)
    with pytest.raises(UserError, match="error 503"):
        open_workspace(BuildOptions(folder=tmp_path / "w", sample=True))
    assert not (tmp_path / "w" / "workspace.json").exists()


def test_other_base_weights_are_refused(monkeypatch, tmp_path):
    (tmp_path / "model.safetensors").write_bytes(b"other weights")
    monkeypatch.setattr(hub, "pretrained_file", lambda _, name: tmp_path / name)
    with pytest.raises(UserError, match="does not hold the weights"):
        hub.base_weights(RESNET50)
