"""Another account on the machine, or another site, gets nothing of the owner's."""

import re
from functools import partial

import pytest
import requests
from playwright.sync_api import expect
from support import serving

import explorer
from explorer.workspace.building.recent_workspaces import workspace_id


@pytest.fixture
def private(pictures, tmp_path):
    return explorer.build_workspace(tmp_path / "private", pictures, "tiny", methods=["pursuit"])


def test_only_the_printed_link_opens_the_owners_workspaces(page, tiny, private, study):
    key = workspace_id(private.folder)
    with serving("serve", "-w", tiny.folder) as server:
        view, picture = (
            f"surf/view/images?workspace={key}",
            f"surf/picture/{key}/0/whole-224-0-0.jpg",
        )
        page.goto(f"{server.address}/images?token=wrong")
        expect(page.locator(".surf-card").first).to_be_visible()
        for path, said in (
            (f"images?workspace={key}", "This workspace is private"),
            (f"study?view=results&study={study.folder}", "Studies are private"),
            ("workspaces", "are for whoever started this app"),
        ):
            page.goto(f"{server.address}/{path}")
            expect(page.get_by_text(said)).to_be_visible()
        expect(page.get_by_role("button", name=re.compile("^(Build|Remove)$"))).to_have_count(0)
        expect(page.get_by_text("private", exact=True)).to_have_count(0)
        for path in (view, picture):
            assert page.request.get(f"{server.address}/{path}").status == 403

        page.goto(server.owners_link)
        expect(page).to_have_url(f"{server.address}/")
        page.goto(f"{server.address}/images?workspace=private")
        expect(page.locator(".surf-card").first).to_be_visible()
        expect(page).to_have_url(re.compile(f"workspace={key}"))
        assert page.request.get(f"{server.address}/{picture}").ok

        def status(body=b"{}", path="view/home", **headers):
            headers = {name.replace("_", "-"): text for name, text in headers.items()}
            headers.setdefault("content-type", "application/json")
            with requests.Session() as session:
                session.trust_env = False
                address = f"{server.address}/surf/{path}"
                return session.post(address, body, headers=headers).status_code

        assert status() == status(origin=server.address) == 200
        assert status(origin="http://127.0.0.1:1") == status(sec_fetch_site="same-site") == 403
        assert status(host="other.localhost") == 403
        assert status(b"[" * 100_000) == 400
        assert status(rb'{"action": "\ud800", "typed": "\ud800"}') == 200
        assert status(b" " * (2**20 + 1)) == 413

        upload = partial(status, path="upload", content_type="application/octet-stream")
        assert upload(bytes(2**20 + 1)) == 400, "it is read, and is no photo"
        assert upload(bytes(50 * 2**20 + 1)) == 413
        assert upload(origin="http://127.0.0.1:1") == upload(path=f"upload?workspace={key}") == 403


def test_public_publishes_the_one_workspace(page, tiny, private):
    other = workspace_id(explorer.open_workspace(tiny.folder).folder)
    with serving("serve", "-w", private.folder, "--public") as server:
        page.goto(f"{server.address}/images")
        expect(page.locator(".surf-card").first).to_be_visible()
        page.goto(f"{server.address}/images?workspace={other}")
        expect(page.get_by_text("names a workspace that is not here")).to_be_visible()
