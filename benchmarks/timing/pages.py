"""The pages, fetched as the browser's script fetches them, until their pictures have arrived.

Work that a page starts by itself is waited for. Work that it offers with a button is not started.
"""

import html
import json
import random
import re
import socket
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from urllib.parse import urljoin

import requests
from harness import sized

from timing.commands import NOTHING, ONE_PHOTO, READ_ALL
from timing.trials import EXPLORER, RUNS, TOKEN, Failed, Process, Row, Timing, Trial, Work

PEOPLE, CLICKS_EACH = sized(10, 2), sized(15, 2)
_PATIENCE_SECONDS = 600


@dataclass(frozen=True)
class View:
    """A page's address. A version whose page lacks the text `shows` does not have the view."""

    address: str
    workspaces: str = "coffee clothes caltech"
    work: Work = NOTHING
    shows: str = ""


VIEWS = (
    View("about", "coffee"),
    View("images?method=pursuit&image={image}"),
    View("images?method=ice&sort=emd", "coffee caltech"),
    View("images?method=ice&image={image}", "tenfold"),
    View("concepts?method=ice&class={class}", "tenfold"),
    View("concepts?method=pursuit&class={class}"),
    View("home?method=pursuit"),
    View("mistakes"),
    View("benchmark"),
    View("parsimony?method=ice", "coffee caltech"),
    View("atlas", work=READ_ALL),
    View("atlas?concept=1"),
    View("study?method=pursuit", "coffee caltech"),
    View("mistakes?view=labels", "coffee"),
    View("mistakes?view=masks", "coffee", shows="Your columns"),
    View("mistakes?view=columns", "coffee", shows="Your columns"),
    View(
        "images?method=pursuit&image={image}&erase=4{run},40,80,80",
        work=ONE_PHOTO,
        shows="surf-erased",
    ),
    View("atlas?concept=1&paste=1", "coffee", Work(photos=64)),
    View("layers", "coffee caltech"),
    View("mistakes?view=audit", "caltech", shows="Findings"),
)


@contextmanager
def served(trial: Trial, line: str = "serve -w {w}") -> Iterator[tuple[str, Process]]:
    """Run a command that serves, and yield its address as soon as it listens."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with trial.running(*EXPLORER, *trial.words(line), "--port", port) as process:
        while process.handle.poll() is None:
            with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                break
            time.sleep(0.02)
        else:
            raise process.failure()
        yield f"http://127.0.0.1:{port}", process


class Visitor:
    """A browser without the drawing: it asks for fragments, and keeps the pictures that it has."""

    def __init__(self, address: str, name: str = "owner") -> None:
        self._address, self._name = address, name
        self._session, self._kept = requests.Session(), set[str]()
        self._session.get(f"{address}/?token={TOKEN}", allow_redirects=False)

    def look(self, view: str, query: Mapping[str, str] | None = None, waits: bool = True) -> str:
        """Return a view once no work for it is under way, and its pictures have arrived."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while time.monotonic() < deadline:
            body = {"visitor": self._name}
            reply = self._session.post(f"{self._address}/surf/view/{view}", params=query, json=body)
            fragment = reply.json()["html"] if reply.ok else reply.text
            failure = re.search(r'surf-failed"[^>]*>\s*(?:<p>)?([^<\s][^<]*)', fragment)
            if failure or not reply.ok:
                raise Failed(f"{view}: {failure[1] if failure else fragment}")
            if not (waits and re.search("surf-(wanted|confirmed)", fragment)):
                self._load_pictures(fragment)
                return fragment
            time.sleep(0.15)
        raise Failed(f"{view} was never finished.")

    def prefetch(self, view: str, query: Mapping[str, str], fragment: str, until: float) -> None:
        listed = re.search('data-next="([^"]*)"', fragment)
        for changes in json.loads(html.unescape(listed[1])) if listed else ():
            if time.perf_counter() < until:
                address = f"{self._address}/surf/view/{view}"
                self._load_pictures(self._session.get(address, params={**query, **changes}).text)

    def _load_pictures(self, fragment: str) -> None:
        eager = (tag for tag in re.findall("<img[^>]*>", fragment) if 'loading="lazy"' not in tag)
        sources = set(re.findall('src="([^"]*surf/picture/[^"]*)"', "".join(eager)))
        for source in sources - self._kept:
            self._session.get(urljoin(self._address, html.unescape(source))).raise_for_status()
        self._kept |= sources


def _time_view(trial: Trial, visitor: Visitor, view: View) -> Timing:
    seconds = []
    for run in RUNS:
        filled, start = trial.fill(view.address, run), time.perf_counter()
        if view.shows not in visitor.look(filled):
            raise Failed(f"{filled}: It does not show {view.shows!r}.")
        seconds.append(time.perf_counter() - start)
    name = re.sub(r"&\w+=\{(image|class)\}|\{run\}", "", view.address)
    return Timing(f"`/{name}`", seconds, work=view.work)


def _views(workspace: str) -> Row:
    def measure(trial: Trial) -> Iterator[Timing]:
        """One server shows the views in order, so a first visit gains from those before it."""
        with served(trial) as (address, _):
            visitor, failures = Visitor(address), []
            for view in (each for each in VIEWS if workspace in each.workspaces.split()):
                try:
                    yield _time_view(trial, visitor, view)
                except Failed as failure:
                    failures.append(str(failure))
        if failures:
            raise Failed(" ".join(failures))

    return Row("page", "views", workspace, measure)


def _crowd(trial: Trial) -> Iterator[Timing]:
    """Simulated people jump to a random view every 1 to 3 seconds, and prefetch in between.

    As many real browsers on the same cores would measure mostly themselves.
    """

    def browse(seed: int) -> list[float]:
        visitor, chance, seconds = Visitor(address, str(seed)), random.Random(seed), []
        time.sleep(seed / 5)
        for _ in range(CLICKS_EACH):
            view = chance.choices(("images", "concepts", "parsimony"), (3, 2, 1))[0]
            query = {
                "image": chance.choice(trial.held_out),
                "class": chance.choice(trial.images["classes"]),
                "method": chance.choice(("craft", "ice", "pursuit")),
            }
            start = time.perf_counter()
            fragment = visitor.look(view, query, waits=False)
            seconds.append(time.perf_counter() - start)
            until = time.perf_counter() + sized(chance.uniform(1, 3), 0.2)
            visitor.prefetch(view, query, fragment, until)
            time.sleep(max(0, until - time.perf_counter()))
        return seconds

    with served(trial) as (address, process), ThreadPoolExecutor(PEOPLE) as pool:
        seconds = [each for person in pool.map(browse, range(PEOPLE)) for each in person]
        yield Timing(f"{PEOPLE} people jumping to random views", seconds, process.gigabytes)


ROWS = [
    *map(_views, ("coffee", "clothes", "caltech", "tenfold")),
    Row("page", "crowd", "caltech", _crowd, long=True),
]
