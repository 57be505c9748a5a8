"""A seeded walk of random clicks, keys and Backs, which checks that the page is never stale."""

import os
import random
import time
from difflib import unified_diff
from pathlib import Path
from urllib.parse import urlsplit

# Steps on each page. For a longer or another walk, set these.
STEPS = int(os.environ.get("SURF_WALK_STEPS", 10))
SEED = os.environ.get("SURF_WALK_SEED", "0")
_CATCHING_UP_SECONDS = 20
_TOOLS = f"window.walk = {Path(__file__).with_suffix('.js').read_text('utf-8')}"


class Walk:
    """Drives one tab. A second one loads the same addresses afresh."""

    def __init__(self, page):
        page.context.add_init_script(_TOOLS)
        self.page, self.other, self.trail = page, page.context.new_page(), []

    def wander(self, name, steps=STEPS):
        """Takes random steps on the page that is open, and checks it after each.

        In the app, where a load takes seconds, each step is compared with the fragment that a load
        would be sent, and the last with a real load as well.
        """
        page, chance = self.page, random.Random(f"{SEED} {name}")
        page.wait_for_function("walk.isSettled()")
        path, first = urlsplit(page.url).path, self._place()
        self.trail = [f"Seed {SEED}, from {page.url}"]
        for _ in range(steps):
            had_focus, roll = self._has_focus(), chance.random()
            if roll < 0.2 and self._place() > first:
                self._back()
            elif roll < 0.5 and (keys := page.evaluate("walk.keys()")):
                self.trail.append(key := chance.choice(keys))
                page.keyboard.press(key)
            else:
                had_focus = self._use_a_control(chance) or had_focus
            self._check(self._loaded if page.url.startswith("file:") else self._drawn)
            if urlsplit(page.url).path == path:
                assert self._has_focus() or not had_focus, ["The focus was dropped", *self.trail]
            else:
                self._back()
                self._check(self._drawn)
        self._check(self._loaded)
        # A picture that was opened large would cover the menu.
        page.keyboard.press("Escape")

    def _back(self):
        self.trail.append("Back")
        self.page.go_back()

    def _use_a_control(self, chance):
        """Returns whether one was used, which it is not if something covers it."""
        page = self.page
        control = page.evaluate("at => walk.choose(...at)", [chance.random(), chance.random()])
        self.trail.append(control["label"])
        element = page.evaluate_handle("walk.chosen").as_element()
        if control["options"]:
            element.focus()
            element.select_option(chance.choice(control["options"]))
        elif control["type"] == "text":
            element.fill(chance.choice(("", "1", "wing")))
            element.press("Enter")
        else:
            along = chance.uniform(0.05, 0.25) if control["type"] == "range" else 0.5
            point = [control["x"] + along * control["width"], control["y"] + control["height"] / 2]
            page.mouse.move(*point)
            if not page.evaluate("at => walk.isAt(...at)", point):
                return False
            page.mouse.click(*point)
        return True

    def _check(self, fresh):
        """A kept fragment is renewed a moment later, and so may differ for that long."""
        deadline = None
        while True:
            self.page.wait_for_function("walk.isSettled()")
            expected, shown = fresh(), self.page.evaluate("walk.lines()")
            if shown == expected:
                return
            deadline = deadline or time.monotonic() + _CATCHING_UP_SECONDS
            changes = list(unified_diff(expected, shown, "fresh", "shown", n=1, lineterm=""))
            report = [f"{self.page.url} is stale", *self.trail, *(e[:300] for e in changes[:30])]
            assert time.monotonic() < deadline, "\n".join(report)
            self.page.wait_for_timeout(50)

    def _drawn(self):
        return self.page.evaluate("walk.freshLines()")

    def _loaded(self):
        self.other.goto(self.page.url)
        self.other.wait_for_function("walk.isSettled()")
        lines = self.other.evaluate("walk.lines()")
        self.other.goto("about:blank")
        return lines

    def _place(self):
        return self.page.evaluate("navigation.currentEntry.index")

    def _has_focus(self):
        return self.page.evaluate("document.activeElement.matches('.surf-page *')")
