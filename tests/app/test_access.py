"""Without the token a visitor may look and fit, and other accounts cannot read what is stored."""

import os
import re
import stat

import pytest
import streamlit as st
from driving import go, text, work
from participants import simulate

import explorer
from explorer import paths
from explorer.app.fragments.page_record import all_pages, draw_fragment, page_named
from explorer.app.server.access import Rights
from explorer.app.server.served import folder_of, open_served
from explorer.cli import serve
from explorer.errors import UserError
from explorer.jobs.goals import Job
from explorer.jobs.queue import JobQueue
from explorer.methods.ice import ICE
from explorer.methods.spec import BankSpec
from explorer.pages.study.draft import DesignDraft
from explorer.study.known_studies import remember_study
from explorer.study.serving.answers import ANSWERS_FILE
from explorer.workspace.building.recent_workspaces import remember, workspace_id

OWNER, VISITOR = Rights(has_token=True), Rights()
HOW = "open the link that surf-explorer printed"
# Every page, and the views that have further actions or downloads.
VIEWS = [
    *((page, {}) for page in all_pages() if page_named(page).draw),
    ("concepts", {"method": "ice"}),
    ("atlas", {"concept": "3", "remove": "3"}),
    ("mistakes", {"view": "labels"}),
]
posix_only = pytest.mark.skipif(os.name == "nt", reason="Windows has no such modes")


@pytest.fixture
def token(monkeypatch):
    """The server has a token, which the test's requests do not carry."""
    monkeypatch.setenv("SURF_TOKEN", "the-owners")
    monkeypatch.setattr(type(st.context), "cookies", {})


def stored(workspace):
    """Every file but the queue's and the locks, and the workspaces in the data folder."""
    files = (path for path in workspace.folder.rglob("*") if path.is_file())
    kept = {p: p.read_bytes() for p in files if not {"jobs", "locks"} & {*p.parts}}
    return kept, sorted(paths.data_folder().iterdir())


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_a_visitor_can_take_no_action_but_fitting_and_gets_no_path(look, tiny, token):
    for _ in range(3):
        for page, query in VIEWS:
            look(page, **query), work(tiny)
    context = open_served(tiny.folder).context(OWNER)
    drafts = [(page, query, draw_fragment(context, page, query).draft) for page, query in VIEWS]
    before, refused, given, withheld = stored(tiny), set(), set(), set()
    for page, query, draft in drafts:
        html = look(page, **query)
        assert str(tiny.folder.parent) not in html
        assert not re.search('data-action="(?!start-)', html)
        assert HOW in html or all(name.startswith("start-") for name in draft.actions), query
        for action in (name for name in draft.actions if not name.startswith("start-")):
            answer = look.answer(page, query, action=action, typed="boat")
            assert answer["failed"]
            assert HOW in answer["said"]
            refused.add(action.partition("-")[0])
        # Charts are slow to print, and each one's formats come from one figure. A talk's
        # files are slow too, and test_study_page.py fetches them as a visitor.
        slow = (".pdf", ".png", "slides.html", "stimuli.zip")
        for name in (each for each in draft.files if not each.endswith(slow)):
            response = look.client.get(f"/surf/file/{page}", params=query | {"file": name})
            assert response.status_code in (200, 403)
            assert os.fsencode(tiny.folder.parent) not in response.content
            (given if response.is_success else withheld).add(name)
    assert refused >= {"name", "keep", "correct", "choose", "save", "remove", "k"}
    assert withheld == {"labels.csv", "edited.safetensors"}
    assert {name.rpartition(".")[2] for name in given} == {"csv", "tex", "svg"}
    assert stored(tiny) == before

    look("parsimony", method="ice", k=7), work(tiny)
    assert tiny.banks.has(BankSpec(ICE, 7))
    assert not look.act("layers", "start-")["failed"]
    assert JobQueue(tiny).confirmed()

    look.client.cookies.set("surf-token-", "the-owners")
    assert "Saved" in look.act("concepts", "name-", "keel", method="ice")["said"]
    table = look.client.get("/surf/file/mistakes?view=labels&file=labels.csv")
    assert tiny.images.names[0] in table.text


def test_a_visitor_gets_no_form_that_changes_or_shows_anything_private(visit, tiny, study, token):
    remember_study(tiny, study.folder)
    DesignDraft(tiny, locked=False).set("completion_code", "DONE42")
    JobQueue(tiny).confirm(Job.for_bank("scores", BankSpec(ICE, 9)))
    app, before = visit(tiny, "about"), stored(tiny)
    assert "This workspace" in text(app)
    views = [("study", {"view": view}) for view in ("design", "preview", "results")]
    for page, query in [("workspaces", {}), *views]:
        shown = text(go(app, page, **query))
        assert HOW in shown
        assert "DONE42" not in shown
        assert str(tiny.folder.parent) not in shown
        assert not [*app.button, *app.text_input, *app.selectbox, *app.code]
    assert stored(tiny) == before

    shown = text(go(app, "study", method="ice"))
    assert 'id="surf-present"' in shown
    assert re.search(r'aria-label="Remove"[^>]* data-set=', shown)
    assert HOW in shown
    assert not tiny.store.has("talk.json")


def test_an_error_names_its_file_only_to_the_owner(look, tiny, token):
    for photo in tiny.photos.root.glob("*/*"):
        photo.unlink()
    tiny.store.remove("embeddings")
    assert "the server's log says why" in look("images")
    look.client.cookies.set("surf-token-", "the-owners")
    assert str(tiny.folder) in look("images")


@posix_only
def test_paths_are_taken_out_of_a_visitors_html_and_nothing_else_is():
    kept = '<a href="surf/x">../../a/1.png</a> 1 / 2 / 3 <img src="data:,/9j/a"/> https://a.org/b/'
    assert VISITOR.shown(kept) == kept
    told = '<p title="/srv/a.json">Cannot read /home/me/my photos/a.png (gone)</p>'
    assert OWNER.shown(told) == told
    hidden = '<p title="(a path on the server)">Cannot read (a path on the server) (gone)</p>'
    assert VISITOR.shown(told) == hidden


@pytest.mark.parametrize(
    ("flags", "read_only", "published"),
    [
        ("", "", ""),
        ("--read-only", "1", ""),
        ("--host 0.0.0.0", "1", ""),
        ("--host 0.0.0.0 --allow-changes", "", ""),
        ("--public-name surf.localhost", "1", ""),
        ("--public", "1", "1"),
        ("--public --allow-changes", "", "1"),
    ],
)
def test_only_public_gives_up_the_token(run, tiny, monkeypatch, flags, read_only, published):
    started = {}
    monkeypatch.setattr(serve, "free_port", lambda host, port, first: (1, host == "127.0.0.1"))
    monkeypatch.setattr(os, "execve", lambda *call: started.update(call[2]))
    said = "".join(run("serve", tiny, *flags.split()))
    assert (started["SURF_READ_ONLY"], started["SURF_PUBLISHED"]) == (read_only, published)
    assert (f"?token={started['SURF_TOKEN']}" in said) == (flags != "--public")
    assert (f"its {len(tiny.images.names)} photos" in said) == bool(published)


def test_own_photos_take_the_token_unless_they_are_published(tiny, pictures, tmp_path, monkeypatch):
    monkeypatch.setenv("SURF_DATA_DIR", str(tmp_path / "data"))
    own = explorer.build_workspace(tmp_path / "birds", pictures, "tiny", methods=[]).folder
    remember(tiny.folder)

    def opens(asked, rights):
        try:
            return folder_of(asked, rights)
        except UserError as error:
            return str(error)

    monkeypatch.setenv("SURF_WORKSPACE", str(tiny.folder))
    assert opens("birds", OWNER) == opens(workspace_id(own), OWNER) == own
    assert opens("birds", VISITOR) == opens("no-such-name", VISITOR)
    monkeypatch.setenv("SURF_WORKSPACE", str(own))
    assert opens(tiny.folder.name, VISITOR) == tiny.folder
    for read_only in ("", "1"):
        monkeypatch.setenv("SURF_READ_ONLY", read_only)
        monkeypatch.setenv("SURF_PUBLISHED", "")
        assert "private" in opens(None, VISITOR)
        assert opens(None, OWNER) == own
        monkeypatch.setenv("SURF_PUBLISHED", "1")
        assert opens(None, VISITOR) == own
        assert "not here" in opens(workspace_id(tiny.folder), VISITOR)

    monkeypatch.setenv("SURF_READ_ONLY", "")
    (twin := tmp_path / "other" / "birds").mkdir(parents=True)
    (twin / "workspace.json").write_bytes((own / "workspace.json").read_bytes())
    remember(twin)
    assert workspace_id(twin) in opens("birds", OWNER)


@posix_only
def test_what_we_create_is_closed_and_the_users_folders_keep_their_modes(
    pictures, study, tmp_path, monkeypatch
):
    theirs, empty = tmp_path / "theirs", tmp_path / "theirs" / "empty"
    empty.mkdir(parents=True)
    theirs.chmod(0o755), empty.chmod(0o755), study.folder.chmod(0o755)
    monkeypatch.setenv("SURF_DATA_DIR", str(theirs / "data"))
    monkeypatch.setenv("SURF_CACHE_DIR", str(theirs / "cache"))
    with pytest.raises(UserError):
        explorer.build_workspace(empty, tmp_path / "no-such-folder", "tiny")
    assert mode(empty) == 0o755
    for folder in (empty, theirs / "new"):
        explorer.build_workspace(folder, pictures, "tiny", methods=[])
    paths.cache_folder()
    assert {each.name: mode(each) for each in theirs.iterdir()} == dict.fromkeys(
        ("data", "cache", "empty", "new"), 0o700
    )
    monkeypatch.setenv("SURF_DATA_DIR", str(theirs))
    assert mode(paths.data_folder()) == 0o755
    monkeypatch.delenv("SURF_DATA_DIR")
    monkeypatch.setattr(paths, "user_data_path", lambda name: theirs)
    assert mode(paths.data_folder()) == 0o700

    simulate(study, "sim-1", lambda arm, item: True)
    assert mode(study.folder / ANSWERS_FILE) == 0o600
