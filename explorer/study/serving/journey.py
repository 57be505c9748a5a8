"""Which arm a participant is in, and the screens that they go through after consenting.

Both follow from the study's seed through SHA-256, so no library's random stream can reorder a
study that is under way.
"""

import hashlib
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple, TypeVar

from explorer.study.study import Study

Thing = TypeVar("Thing", int, str)
TOUR_STOPS = 3
# Prolific requires that a check of understanding can be tried twice.
TRIES = 2


class Screen(NamedTuple):
    """One screen of a participant's journey.

    `item` indexes the study's items. `turn` counts the tour's stops, and tries at the check.
    """

    kind: Literal[
        "consent",
        "declined",
        "instructions",
        "tour",
        "check",
        "trial",
        "feedback",
        "interlude",
        "debrief",
        "dismissed",
    ]
    item: int = -1
    turn: int = 0


def arm_for(study: Study, number: int) -> str:
    """Return the arm of the participant with this number, which counts from 0.

    Every block of as many participants as there are arms holds each arm once.
    """
    block, place = divmod(number, len(study.arms))
    return _shuffled((arm.name for arm in study.arms), study.config.seed, "block", block)[place]


def screens_for(study: Study, number: int, arm: str) -> list[Screen]:
    """List this participant's screens, from the instructions to the debrief.

    Trials are shuffled within their phase, and attention checks are spread through the test.
    """

    def order(phase: str) -> list[int]:
        items = (index for index, item in enumerate(study.items) if item.phase == phase)
        return _shuffled(items, study.config.seed, "participant", number)

    practice, test, checks = order("practice"), order("test"), order("attention")
    spacing = len(test) / (len(checks) + 1)
    for done, check in enumerate(checks):
        test.insert(round(spacing * (done + 1)) + done, check)
    screens = [Screen("instructions")]
    if study.arm(arm).example:
        screens += [Screen("tour", turn=stop) for stop in range(TOUR_STOPS)]
    if study.config.check_understanding:
        screens += [*(Screen("check", turn=turn) for turn in range(TRIES)), Screen("dismissed")]
    for item in practice:
        screens += [Screen("trial", item), Screen("feedback", item)]
    if practice:
        screens.append(Screen("interlude"))
    return [*screens, *(Screen("trial", item) for item in test), Screen("debrief")]


def step_after_check(screens: Sequence[Screen]) -> int:
    """Return the step that passing the check leads to.

    Failing leads on by one step: to another try, and then out.
    """
    return screens.index(Screen("dismissed")) + 1


def _shuffled(things: Iterable[Thing], *seed: object) -> list[Thing]:
    return sorted(things, key=lambda thing: hashlib.sha256(repr((*seed, thing)).encode()).digest())
