"""Simulated participants, who use the participant app's plain forms."""

import re
from html import unescape
from itertools import pairwise

from explorer.study.serving.answers import Answers
from explorer.study.serving.journey import screens_for


def step_of(html):
    found = re.search(r'name="step" value="(\d+)"', html)
    return found and found[1]


def filled_in(html):
    """The form of any screen. An attention check is obeyed; otherwise the first class is chosen."""
    if 'name="consent"' in html:
        return {"consent": "yes"}
    if 'name="task"' in html:
        return {"step": step_of(html), "task": "1", "bars": "2"}
    options = re.findall(r'name="response" value="(\d)"[^>]*>([^<]*)', html)
    instructed = re.search(r"you are reading, choose (.*)\.</legend>", html)
    places = [place for place, title in options if instructed and title == instructed[1]]
    return {"step": step_of(html), "response": (places or ["0"])[0], "confidence": "3"}


def completion_code(html):
    found = re.search(r'class="code">([^<]*)', html)
    return found and unescape(found[1])


def simulate(study, identity, is_right, stop_after=None):
    """Store one journey directly. `is_right(arm, item)` decides each answer."""
    answers = Answers(study)
    answers.prepare()
    answers.enrol(identity)
    person = answers.find(identity)
    screens = screens_for(study, person.number, person.arm)
    steps = [step for step, screen in enumerate(screens) if screen.kind in ("trial", "debrief")]
    answers.advance(person.number, 0, steps[0])
    for step, to in list(pairwise(steps))[:stop_after]:
        item = study.items[screens[step].item]
        wrong = next(name for name in item.candidates if name != item.answer)
        response = item.answer if is_right(person.arm, item) else wrong
        answers.advance(person.number, step, to, (screens[step].item, response, 4))
