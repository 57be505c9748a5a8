"""A study that was under way at the release goes on as it would have."""

from released.comparing import assert_holds
from released.replaying import command, output, take_part
from support import serving

EXPORT = "study export study --out trials.csv --identified"


def test_the_answers_and_their_analysis_are_the_same(untouched, expected):
    lines = [line for line in expected["reading"] if line.startswith("study ")]
    assert len(lines) == 3
    for line in lines:
        assert_holds(output(untouched, line), expected["reading"][line], at=line)


def test_participants_resume_or_enrol_and_see_the_same_screens(untouched, expected):
    with serving("study", "serve", untouched / "study") as server:
        for query, journey in expected["journeys"]:
            assert take_part(server.address, untouched / "study", query) == journey
            assert journey["completed"]
    finished = [row for row in expected["reading"][EXPORT] if row["excluded"] != "unfinished"]
    today = output(untouched, EXPORT)
    assert_holds(today[: len(finished)], finished)
    assert len(today) == 15 * 6


def test_a_participant_is_deleted_by_their_pseudonym(untouched, expected):
    released = expected["reading"]["study export study --out trials.csv"]
    first = released[0]["participant"]
    command(untouched, f"study delete study --participant {first}")
    rest = [row for row in released if row["participant"] != first]
    assert_holds(output(untouched, "study export study --out trials.csv"), rest)
