"""The HTML of the participant's screens. A test trial's never holds its answer."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined

from explorer.study.config import LEARN_FIRST
from explorer.study.journey import Screen, screens_for
from explorer.study.study import Study

CONFIDENCE_LEVELS = ("Guessing", "Unsure", "Fairly sure", "Sure", "Certain")
_PROLIFIC_COMPLETION = "https://app.prolific.com/submissions/complete"

TEMPLATES = Environment(
    loader=PackageLoader("explorer.study"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


@dataclass(frozen=True)
class Renderer:
    study: Study

    @cached_property
    def stimuli(self) -> dict[str, str]:
        return self.study.stimuli()

    def page(self, body: str, alert: str = "") -> str:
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
        chosen: str = "",
        confidence: str = "",
        from_prolific: bool = False,
    ) -> str:
        """`chosen` is a candidate's position: the answer to give feedback on, or to keep ticked."""
        config, screen = self.study.config, screens[step]
        prolific = f"{_PROLIFIC_COMPLETION}?{urlencode({'cc': config.completion_code})}"
        values: dict[str, Any] = {
            "config": config,
            "step": step,
            "explained": any(arm in item.cards for item in self.study.items),
            "learn_first": config.protocol == LEARN_FIRST,
            "completion_url": config.completion_url or prolific * from_prolific,
        }
        if screen.item >= 0:
            values |= self._trial_values(screens, screen, arm)
            values |= {"chosen": chosen, "confidence": confidence, "levels": CONFIDENCE_LEVELS}
        return TEMPLATES.get_template(f"{screen.kind}.html").render(values)

    def preview(self, arm: str) -> str:
        """The whole journey as one page, which sends nothing anywhere."""
        screens = [Screen("consent"), *screens_for(self.study, 0)]
        variants = [
            [
                self.screen(screens, step, arm, chosen=str(place))
                for place in range(self.study.config.candidates)
            ]
            if screen.kind == "feedback"
            else [self.screen(screens, step, arm)]
            for step, screen in enumerate(screens)
        ]
        declined = self.screen([Screen("declined")])
        return self.page(
            TEMPLATES.get_template("preview.html").render(steps=variants, declined=declined)
        )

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
            "instructed": titles[item.answer] if item.phase == "attention" else "",
            "predicted": titles[item.answer] if screen.kind == "feedback" else "",
            "truth": titles[item.true_label] if screen.kind == "feedback" else "",
        }
