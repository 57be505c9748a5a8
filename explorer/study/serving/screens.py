"""The HTML of the participant's screens. A test trial's never holds its answer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from explorer.study.arms import CONTRAST
from explorer.study.config import LEARN_FIRST
from explorer.study.design.teaching import Stop, questions
from explorer.study.serving.journey import Screen, screens_for
from explorer.study.serving.prolific import completion_link
from explorer.study.study import Arm, Study

CONFIDENCE_LEVELS = ("Guessing", "Unsure", "Fairly sure", "Sure", "Certain")

TEMPLATES = Environment(
    loader=PackageLoader("explorer.study"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


@dataclass(frozen=True)
class Renderer:
    """The maker of a frozen study's HTML pages."""

    study: Study

    @cached_property
    def stimuli(self) -> dict[str, str]:
        """Return every stimulus by its hash, reading and checking them once."""
        return self.study.stimuli()

    def page(self, body: str, alert: str = "") -> str:
        """Return a whole page around this body, with any alert."""
        return TEMPLATES.get_template("page.html").render(
            title=self.study.config.title,
            style=self.stimuli[self.study.style],
            body=body,
            alert=alert,
        )

    def screen(
        self,
        screens: Sequence[Screen],
        step: int = 0,
        arm: str = "",
        ticked: Mapping[str, str] | None = None,
        from_prolific: bool = False,
    ) -> str:
        """Return the body of the screen at this step.

        `ticked` are a form's fields: those to keep, or the "response" to give feedback on.
        """
        config, screen = self.study.config, screens[step]
        way_back = completion_link(config.completion_code) if from_prolific else ""
        values: dict[str, Any] = {
            "config": config,
            "step": step,
            "turn": screen.turn,
            "ticked": ticked or {},
            "from_prolific": from_prolific,
            "completion_url": config.completion_url or way_back,
        }
        if arm:
            values |= self._arm_values(self.study.arm(arm))
        if screen.item >= 0:
            values |= self._trial_values(screens, screen, arm)
        return TEMPLATES.get_template(f"{screen.kind}.html").render(values)

    def preview(self, arm: str) -> str:
        """Return this arm's whole journey as one page, which sends nothing anywhere."""
        screens = [Screen("consent"), Screen("declined"), *screens_for(self.study, 0, arm)]
        responses = [{"response": str(place)} for place in range(self.study.config.candidates)]
        steps = [
            {
                "kind": screen.kind,
                "aside": screen.kind in ("declined", "dismissed")
                or screen == Screen("check", turn=1),
                "variants": [
                    self.screen(screens, step, arm, ticked, from_prolific=True)
                    for ticked in (responses if screen.kind == "feedback" else [{}])
                ],
            }
            for step, screen in enumerate(screens)
        ]
        key = {each.field: str(each.right) for each in questions(self.study.arm(arm))}
        return self.page(TEMPLATES.get_template("preview.html").render(steps=steps, key=key))

    def _arm_values(self, arm: Arm) -> dict[str, Any]:
        return {
            "explained": any(arm.name in item.cards for item in self.study.items),
            "learn_first": self.study.config.protocol == LEARN_FIRST,
            "contrast": CONTRAST in arm.options,
            "example": self.stimuli[arm.example] if arm.example else "",
            "stops": [Stop(*stop) for stop in arm.tour],
            "questions": questions(arm),
        }

    def _trial_values(self, screens: Sequence[Screen], screen: Screen, arm: str) -> dict[str, Any]:
        items, titles = self.study.items, self.study.titles
        item = items[screen.item]
        practice = item.phase == "practice"
        same_part = [
            each.item
            for each in screens
            if each.kind == "trial" and (items[each.item].phase == "practice") == practice
        ]
        return {
            "part": "Practice" if practice else "Question",
            "position": same_part.index(screen.item) + 1,
            "total": len(same_part),
            "photo": self.stimuli[item.photo],
            "cards": self.stimuli[item.cards[arm]] if arm in item.cards else "",
            "candidates": [titles[name] for name in item.candidates],
            "levels": CONFIDENCE_LEVELS,
            "instructed": titles[item.answer] if item.phase == "attention" else "",
            "predicted": titles[item.answer] if screen.kind == "feedback" else "",
            "truth": titles[item.true_label] if screen.kind == "feedback" else "",
        }
