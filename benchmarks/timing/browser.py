"""What is timed in a real browser: first pages, forms, clicks, uploads and a study's trials."""

import re
import shutil
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import clicks
import requests
from harness import sized
from playwright.sync_api import Page, sync_playwright

from timing.commands import ONE_PHOTO, time_command
from timing.pages import Visitor, served
from timing.trials import HERE, RUNS, TOKEN, Process, Row, Timing, Trial, Work

UPLOADS, OTHERS, TRIALS = sized(11, 2), sized(49, 2), sized(16, 4)
# Each way to start the app, and what is on its first page.
FIRST_PAGES = {"serve --caltech101 {photos}": ".surf-card >> nth=1", "serve --sample": ".surf-page"}
# The pages that Streamlit draws, and some text of each.
FORMS = {"workspaces": "Build", "study?view=design": "Arms"}
STUDY_LINES = (
    "study create {scratch}/study{run} -w {w} --config {scratch}/study.toml",
    "study serve {scratch}/study0",
    "study link {scratch}/study0",
    "study report {scratch}/study0",
    "study participants {scratch}/study0",
    "study export {scratch}/study0 --out {out}.csv",
    "study delete {scratch}/study0 --participant simulated-{run}",
)
_STUDY = f"""
arms = ["craft:5", "pursuit:5"]
consent = "Every participant here is simulated."
practice_trials = 0
test_trials = {TRIALS}
check_understanding = false
"""
_PAINTED_AT = """async () => {
    // A picture's large version loads only when it is opened.
    const shown = [...document.images].filter(image => image.checkVisibility());
    await Promise.all(shown.map(image => image.decode()));
    await new Promise(requestAnimationFrame);
    return performance.now();
}"""


@contextmanager
def _browser() -> Iterator[Page]:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        yield browser.new_page(viewport={"width": 1440, "height": 900})


@contextmanager
def _app(trial: Trial) -> Iterator[tuple[Page, str, Process]]:
    with served(trial) as (address, process), _browser() as page:
        page.request.get(f"{address}/?token={TOKEN}", max_redirects=0)
        yield page, address, process


def _timings(times: Mapping[str, Sequence[float]], note: str = "") -> Iterator[Timing]:
    for name, milliseconds in times.items():
        yield Timing(name + note, [each / 1000 for each in milliseconds])


def _first_page(line: str, selector: str) -> Row:
    def measure(trial: Trial) -> Iterator[Timing]:
        """The photos and the weights are on the machine already. The first run has no workspace."""
        seconds, gigabytes = [], 0.0
        with _browser() as page:
            for _ in RUNS:
                page.goto("about:blank")
                with served(trial, line) as (address, process):
                    page.goto(address, wait_until="commit")
                    page.wait_for_selector(selector, timeout=600_000)
                    seconds.append(process.seconds)
                    gigabytes = max(gigabytes, process.gigabytes)
        yield Timing(name, seconds, gigabytes)

    name = f"`{line.removesuffix(' {photos}')}`, to the first page"
    return Row("command", name, "none", measure)


def _forms(trial: Trial) -> Iterator[Timing]:
    with _app(trial) as (page, address, _):
        for form, text in FORMS.items():
            seconds = []
            for _run in RUNS:
                start = time.perf_counter()
                page.goto(f"{address}/{form}")
                page.get_by_test_id("stMain").get_by_text(text).first.wait_for(state="attached")
                page.wait_for_selector("[data-test-script-state=notRunning]")
                seconds.append(time.perf_counter() - start)
            yield Timing(f"`/{form}`, with loading Streamlit", seconds)


def _new_workspace(trial: Trial) -> Iterator[Timing]:
    shutil.rmtree(trial.workspace / "embeddings")
    with _app(trial) as (page, address, _):
        times = clicks.time_dragging(page, address, "craft")
        yield from _timings({"The next K, CRAFT, in a new workspace": times})


def _used_workspace(trial: Trial) -> Iterator[Timing]:
    """Every photo is embedded. The uploads come last, so that the memory is with a network."""
    with _app(trial) as (page, address, process):
        times = clicks.time_dragging(page, address, "craft")
        yield from _timings({"The next K, CRAFT, in a used workspace": times})
        yield from _timings(clicks.time_browsing(page, address, ("craft", "ice", "pursuit")))
        times = clicks.time_uploads(page, address, trial.new_photos(UPLOADS))
        name = "An upload, and the memory of the app and its worker"
        yield Timing(name, [each / 1000 for each in times], process.gigabytes, ONE_PHOTO)


def _with_worker(trial: Trial) -> Iterator[Timing]:
    """The worker embeds a class's training photos to fit it, and then the app embeds an upload."""
    shutil.rmtree(trial.workspace / "embeddings")
    with _app(trial) as (page, address, process):
        start = time.perf_counter()
        Visitor(address).look(trial.fill("concepts?method=ice&k=7&class={class}"))
        seconds = time.perf_counter() - start
        clicks.time_uploads(page, address, trial.new_photos(1))
        name = (
            "Fitting a class that is not embedded; memory once both processes have run the network"
        )
        yield Timing(name, [seconds], process.gigabytes, Work(photos=200))


def _large_atlas(trial: Trial) -> Iterator[Timing]:
    note = ", among 32,000 synthetic latents"
    trial.run(HERE / "synthetic.py", "dictionary", trial.workspace, trial.scratch / "large.npz")
    for line in (
        "import -w {w} {scratch}/large.npz --name large",
        "concepts -w {w} --method large",
    ):
        yield time_command(trial, line, note=note, runs=range(1))
    with _app(trial) as (page, address, _):
        yield from _timings(clicks.time_atlas(page, address, "large"), note)


def _answer_over_http(address: str, delay: float) -> None:
    time.sleep(delay)
    with requests.Session() as session:
        html = session.post(address, {"consent": "yes"}).text
        while step := re.search(r'name="step" value="(\d+)"', html):
            time.sleep(sized(1, 0))
            html = session.post(address, {"step": step[1], "response": 0, "confidence": 3}).text


def _answer_in_browser(page: Page, address: str) -> list[float]:
    requests.post(address, {"consent": "yes"})
    page.goto(address)
    while not page.locator(".options").count():
        with page.expect_navigation():
            page.locator("form button").last.click()
    times = []
    for _ in range(TRIALS - 1):
        page.locator(".options label").first.click()
        page.locator(".scale label").first.click()
        time.sleep(0.4)
        with page.expect_navigation():
            page.get_by_role("button", name="Next").click()
        # A page's clock starts when the form that leads to it is submitted.
        times.append(page.evaluate(_PAINTED_AT))
    return times


def _study(trial: Trial) -> Iterator[Timing]:
    """One simulated participant is a browser. The others answer over HTTP, once a second."""
    create, serve, *afterwards = STUDY_LINES
    (trial.scratch / "study.toml").write_text(_STUDY)
    yield time_command(trial, create)
    with served(trial, serve) as (address, _), _browser() as page:
        link = f"{address}/?id=simulated-"
        with ThreadPoolExecutor(OTHERS) as pool:
            others = [
                pool.submit(_answer_over_http, f"{link}{n}", n / OTHERS) for n in range(OTHERS)
            ]
            times = _answer_in_browser(page, f"{link}browser")
        for other in others:
            other.result()
        yield from _timings({f"`study serve`: the next trial, for {OTHERS + 1} people": times})
    for line in afterwards:
        yield time_command(trial, line)


ROWS = [
    *(_first_page(line, selector) for line, selector in FIRST_PAGES.items()),
    Row("click", "K in a new workspace", "caltech", _new_workspace),
    Row("click", "K in a used workspace, browsing, uploads", "caltech", _used_workspace),
    Row("click", "memory with the worker", "caltech", _with_worker),
    Row("page", "forms", "coffee", _forms),
    Row("command", "study create, serve and report", "caltech", _study),
    Row("click", "large atlas", "caltech", _large_atlas, long=True),
]
