"""Ten simulated people browsing at once.

python benchmarks/crowd.py WORKSPACE

Each jumps to a random image, class and method every 1 to 3 seconds, so no click was prefetched. The
time runs until the fragment and its pictures have arrived. Between clicks they prefetch as a
browser does. Ten real browsers on the same two cores would measure mostly themselves.
"""

import html
import json
import random
import re
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urljoin

import requests
from harness import free_port, print_machine, print_times, running, sized, wait_for_port

from explorer.methods.registry import METHODS
from explorer.methods.spec import BankSpec
from explorer.workspace.workspace import Workspace

PEOPLE, CLICKS_EACH = sized(10, 2), sized(40, 2)
PAGES = ("images", "images", "images", "concepts", "concepts", "parsimony")


class Person:
    def __init__(self, workspace: Workspace, address: str, seed: int) -> None:
        self._images, self._address, self._name = workspace.images, address, str(seed)
        self._methods = [each.name for each in METHODS if workspace.banks.has(BankSpec(each))]
        self._chance, self._session = random.Random(seed), requests.Session()
        self._cached: set[str] = set()

    def click(self) -> float:
        """Milliseconds until the view is complete. It then pauses, and prefetches meanwhile."""
        chance, start = self._chance, time.perf_counter()
        view = f"{self._address}surf/view/{chance.choice(PAGES)}"
        query = {
            "image": self._images.names[chance.choice(self._images.held_out.tolist())],
            "class": chance.choice(self._images.classes),
            "method": chance.choice(self._methods),
        }
        fragment = self._session.post(view, params=query, json={"visitor": self._name}).json()[
            "html"
        ]
        if not (page := re.match(r'<div class="surf-page [^>]*>', fragment)):
            raise SystemExit(fragment)
        self._load_pictures(fragment)
        arrived = time.perf_counter()

        until, listed = arrived + chance.uniform(1, 3), re.search('data-next="([^"]*)"', page[0])
        for changes in json.loads(html.unescape(listed[1])) if listed else ():
            if time.perf_counter() < until:
                self._load_pictures(self._session.get(view, params=query | changes).text)
        time.sleep(max(0, until - time.perf_counter()))
        return 1000 * (arrived - start)

    def _load_pictures(self, fragment: str) -> None:
        eager = (tag for tag in re.findall("<img[^>]*>", fragment) if 'loading="lazy"' not in tag)
        sources = set(re.findall('src="([^"]*surf/picture/[^"]*)"', "".join(eager)))
        for source in sources - self._cached:
            self._session.get(urljoin(self._address, html.unescape(source))).raise_for_status()
        self._cached |= sources


def main(workspace: Workspace) -> None:
    port = free_port()

    def browse(seed: int) -> list[float]:
        person = Person(workspace, f"http://127.0.0.1:{port}/", seed)
        time.sleep(seed / 5)
        return [person.click() for _ in range(CLICKS_EACH)]

    with running("serve", "-w", workspace.folder, "--port", port) as run:
        wait_for_port(run, port)
        with ThreadPoolExecutor(PEOPLE) as pool:
            times = [each for person in pool.map(browse, range(PEOPLE)) for each in person]
    print_times(f"{PEOPLE} people at once", times)
    print(f"Peak memory of the app and its worker: {run.peak_gb:.2f} GB")


if __name__ == "__main__":
    print_machine()
    main(Workspace(Path(sys.argv[1])))
