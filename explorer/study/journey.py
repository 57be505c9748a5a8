"""Which arm a participant is in, and the screens that they go through after consenting.

Both follow from the study's seed through SHA-256, so no library's random stream can reorder a
study that is under way.
"""

import hashlib
from collections.abc import Iterable
from typing import Literal, NamedTuple, TypeVar

from explorer.study.study import Study

Thing = TypeVar("Thing", int, str)


class Screen(NamedTuple):
    """`item` indexes the study's items, for a trial and its feedback."""

    kind: Literal[
        "consent", "instructions", "trial", "feedback", "interlude", "debrief", "declined"
    ]
    item: int = -1


def arm_for(study: Study, number: int) -> str:
    """Participants count from 0. Every block of as many as there are arms holds each arm once."""
    block, place = divmod(number, len(study.arms))
    return _shuffled((arm.name for arm in study.arms), study.config.seed, "block", block)[place]


def screens_for(study: Study, number: int) -> list[Screen]:
    """Trials are shuffled within their phase, and attention checks spread through the test."""

    def order(phase: str) -> list[int]:
        items = (index for index, item in enumerate(study.items) if item.phase == phase)
        return _shuffled(items, study.config.seed, "participant", number)

    practice, test, checks = order("practice"), order("test"), order("attention")
    spacing = len(test) / (len(checks) + 1)
    for done, check in enumerate(checks):
        test.insert(round(spacing * (done + 1)) + done, check)
    screens = [Screen("instructions")]
    for item in practice:
        screens += [Screen("trial", item), Screen("feedback", item)]
    screens += [Screen("interlude")] * bool(practice)
    return [*screens, *(Screen("trial", item) for item in test), Screen("debrief")]


def _shuffled(things: Iterable[Thing], *seed: object) -> list[Thing]:
    return sorted(things, key=lambda thing: hashlib.sha256(repr((*seed, thing)).encode()).digest())
