"""What participants and audiences are told about a card, and the questions that check it."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from explorer.study.arms import CONTRAST, shows_totals
from explorer.study.study import Arm


class Stop(NamedTuple):
    """One stop of the tour. The style sheets light the regions, examples and bars in turn."""

    heading: str
    caption: str


class Question(NamedTuple):
    """A question that checks understanding. `field` names it, and `right` indexes `choices`."""

    field: str
    text: str
    choices: Sequence[str]
    right: int


def tour(options: Sequence[str] = ()) -> list[Stop]:
    """List the tour's stops for a card that is drawn with these options of an arm."""
    if CONTRAST in options:
        bars = (
            "A concept's bar points right if it favours the first class in the card's title, and "
            "left if it favours the second."
        )
    else:
        bars = "A concept's bar points right if it speaks for this class, and left if against."
    bars += " Longer is stronger. The first bar is a fixed amount, whatever the photo."
    if shows_totals(options):
        bars += " The last bar adds them all up."
    return [
        Stop(
            "Where",
            "Each row is a concept: something that the model responds to. "
            "Its first picture outlines it on this photo.",
        ),
        Stop("What", "The pictures after “like” show the same concept in other photos."),
        Stop("How much", bars),
    ]


def questions(arm: Arm) -> list[Question]:
    """List a question about the task and, if the arm has cards, one about their bars."""
    task = Question(
        "task",
        "A photo shows a dog, but you think the model takes it for a wolf. What do you choose?",
        ("Dog, since that is what it shows", "Wolf, since that is the model's answer", "Either"),
        1,
    )
    if not arm.example:
        return [task]
    meanings = (
        ("It favours the first class in the title", "It favours the second class in the title")
        if CONTRAST in arm.options
        else ("It speaks for the card's class", "It speaks against the card's class")
    )
    choices = (meanings[0], "It is on the left of the photo", meanings[1])
    return [task, Question("bars", "A concept's bar points left. What does that say?", choices, 2)]


def understood(arm: Arm, form: Mapping[str, str]) -> bool | None:
    """Return whether every answer in the form is right, or None if one is missing."""
    asked = questions(arm)
    if any(form.get(each.field, "") not in map(str, range(len(each.choices))) for each in asked):
        return None
    return all(form[each.field] == str(each.right) for each in asked)
