"""A study that was under way at a release goes on as it would have."""

from released.comparing import assert_holds
from released.replaying import LATEST, command, only, output, take_part
from support import serving

from explorer.pages.study import present
from explorer.pages.study.draft import DesignDraft
from explorer.workspace.building.opening import open_workspace
from explorer.workspace.building.options import BuildOptions

EXPORT = "study export study --out trials.csv --identified"


def test_the_answers_are_the_same(stored, expected):
    for line, answers in expected["answers"].items():
        assert_holds(output(stored, line), answers, at=line)


def test_participants_resume_or_enrol_and_see_the_same_screens(stored, expected):
    with serving("study", "serve", stored / "study") as server:
        for query, journey in expected["journeys"]:
            assert take_part(server.address, stored / "study", query) == journey
            assert journey["completed"]
    finished = [row for row in expected["answers"][EXPORT] if row["excluded"] != "unfinished"]
    today = output(stored, EXPORT)
    assert_holds(today[: len(finished)], finished)
    assert len(today) == 15 * 6


def test_a_participant_is_deleted_by_their_pseudonym(stored, expected):
    released = expected["answers"]["study export study --out trials.csv"]
    first = released[0]["participant"]
    command(stored, f"study delete study --participant {first}")
    rest = [row for row in released if row["participant"] != first]
    assert_holds(output(stored, "study export study --out trials.csv"), rest)


@only(LATEST)
def test_the_talk_and_the_draft_open_whole(stored, expected):
    workspace = open_workspace(BuildOptions(folder=stored / "sample")).workspace
    address = present.kept_talk(workspace).address(workspace)
    assert (address["images"], len(address["tour"])) == (expected["talk"], 1)
    config = DesignDraft(workspace, locked=False).config()
    assert (config.arms, config.consent) == (("ice:3", "none"), "A draft.")
    assert config.completion_code == "DRAFT7"
