"""How soon the next trial shows, with 50 simulated participants connected.

python benchmarks/participants.py WORKSPACE

One participant is a real browser, timed from the click until the next screen is painted. The
other 49 answer over HTTP once a second, which is several times faster than people do.
"""

import re
import sys
import tempfile
import threading
import time
from pathlib import Path

import requests
from harness import (
    browser_page,
    free_port,
    print_machine,
    print_times,
    running,
    sized,
    wait_for_port,
)
from playwright.sync_api import Page

from explorer.study.analysis.records import roster
from explorer.study.config import Config
from explorer.study.design.freezing import create_study
from explorer.study.study import Study
from explorer.workspace.workspace import Workspace

OTHERS, TRIALS = sized(49, 2), sized(40, 4)
PAINTED_AT = """async () => {
    // A picture's large version loads only when it is opened.
    const shown = [...document.images].filter(image => image.checkVisibility());
    await Promise.all(shown.map(image => image.decode()));
    await new Promise(requestAnimationFrame);
    return performance.now();
}"""


def answer_over_http(address: str, delay: float, times: list[float]) -> None:
    time.sleep(delay)
    with requests.Session() as session:
        html = session.post(address, {"consent": "yes"}).text
        while step := re.search(r'name="step" value="(\d+)"', html):
            time.sleep(1)
            start = time.perf_counter()
            html = session.post(address, {"step": step[1], "response": 0, "confidence": 3}).text
            times.append(1000 * (time.perf_counter() - start))


def answer_in_browser(page: Page, address: str) -> list[float]:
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
        times.append(page.evaluate(PAINTED_AT))
    return times


def main(workspace: Workspace, folder: Path, page: Page) -> None:
    config = Config(
        arms=("craft:5", "pursuit:5"),
        consent="Every participant here is simulated.",
        practice_trials=0,
        test_trials=TRIALS,
        check_understanding=False,
    )
    create_study(workspace, folder, config)
    port = free_port()
    with running("study", "serve", folder, "--port", port) as run:
        wait_for_port(run, port)
        address, times = f"http://127.0.0.1:{port}/?id=simulated-", list[float]()
        others = [
            threading.Thread(target=answer_over_http, args=(f"{address}{n}", n / OTHERS, times))
            for n in range(OTHERS)
        ]
        for other in others:
            other.start()
        print_times("Next trial, painted", answer_in_browser(page, f"{address}browser"))
        for other in others:
            other.join()
        print_times("Next trial, received by the others", times)
    finished = sum(person.status == "finished" for person in roster(Study.open(folder)))
    print(f"{finished} of the {OTHERS} others have every answer stored")


if __name__ == "__main__":
    print_machine()
    with tempfile.TemporaryDirectory() as scratch, browser_page() as opened:
        main(Workspace(Path(sys.argv[1])), Path(scratch) / "study", opened)
