"""Time every command, Python call and page, cold and warm, and print the worst first.

    python benchmarks/speed.py FOLDER PHOTOS [WORDS ...] [--beside CHECKOUT]

PHOTOS holds caltech101/, clothes/ and coffee/. FOLDER keeps the workspaces, which take an hour and
22 GB to build, and the results. A row that has a result is not run again, so a run can be resumed.
Each of WORDS chooses the rows whose label has all of its words, as in "explain coffee".
The other checkout builds workspaces of its own, apart from the synthetic one, "tenfold".

A row runs on a copy of a workspace and its cache, as `build` left them. Cold is its first run, and
warm is the median of its later ones. "Needs" is the time for what it cannot do without: starting
Python, its forward passes in ONNX Runtime, and reading its embeddings. That leaves out arithmetic
and drawing, so it is a lower bound. The worst row is the one with most seconds above that.
"""

import argparse
import json
import os
import statistics
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

from harness import print_machine
from playwright.sync_api import Error as BrowserError
from timing import browser, calls, commands, pages, yardsticks
from timing.trials import BUILDS, HERE, Failed, Row, Version, Work

ROWS = [*yardsticks.ROWS, *browser.ROWS, *commands.ROWS, *calls.ROWS, *pages.ROWS]
_TITLES = {
    "command": "Commands",
    "call": "Python calls",
    "page": "Pages",
    "click": "Clicks",
    "yardstick": "Yardsticks",
}
_FEWEST_FOR_P95 = 10
Record = dict[str, Any]


def measure(row: Row, version: Version) -> Record:
    """Run a row, and return its timings. If it fails part of the way, the earlier ones are kept."""
    record: Record = {"label": row.label, "version": version.folder.name, "timings": []}
    start = os.times()
    try:
        with version.trial(row.workspace) as trial:
            if row.workspace in BUILDS:
                held_out = len(trial.held_out)
                record |= {"held_out": held_out, "train": len(trial.images["names"]) - held_out}
            for timing in row.measure(trial):
                record["timings"].append(asdict(timing))
    except (Failed, BrowserError) as error:
        record["failure"] = str(error)
    end = os.times()
    took = f"{end.elapsed - start.elapsed:5.1f} s ({sum(end[:4]) - sum(start[:4]):5.1f} s of CPU)"
    ending = f", FAILED: {record['failure']}" if "failure" in record else ""
    print(f"{took}  {record['version']}: {row.label}{ending}", file=sys.stderr, flush=True)
    return record


class Results:
    """The latest record of each row in each version, in a file that grows by a line for each."""

    def __init__(self, path: Path) -> None:
        self._path = path
        lines = path.read_text().splitlines() if path.exists() else []
        self._records = {(each["label"], each["version"]): each for each in map(json.loads, lines)}

    def get(self, row: Row, version: str = "this") -> Record:
        return self._records.get((row.label, version), {})

    def add(self, record: Record) -> None:
        self._records[record["label"], record["version"]] = record
        with self._path.open("a") as file:
            print(json.dumps(record), file=file)

    def yardstick(self, name: str, workspace: str) -> list[float]:
        """Return a yardstick's seconds, or zeros if it has not been measured."""
        for row in yardsticks.ROWS:
            for timing in self.get(row).get("timings", []):
                if (timing["name"], row.workspace) == (name, workspace):
                    return timing["seconds"]
        return [0, 0]

    def needs(self, row: Row, work: Work) -> tuple[float, float]:
        """Return the seconds that a cold run and a warm one cannot do without."""
        record, start = self.get(row), min(self.yardstick(yardsticks.START, "none"))
        passes = work.photos + work.held_out * record.get("held_out", 0)
        passes += work.train * record.get("train", 0)
        first, *later = self.yardstick(yardsticks.RUNTIME, row.workspace)
        loading = max(0, first - start - statistics.median(later)) if passes else 0
        seconds = passes * statistics.median(later)
        seconds += work.reads * min(self.yardstick(yardsticks.READING, row.workspace))
        # A command starts Python and loads the network each time, and the others do so once.
        each_time = start + loading * work.again if row.kind == "command" else 0
        cold = seconds + loading + (start if row.kind == "command" else 0)
        return cold, each_time + (seconds if work.again else 0)


def shown(seconds: float) -> str:
    if seconds < 0.9995:
        return f"{1000 * seconds:.0f} ms"
    return f"{seconds:.1f} s" if seconds < 19.95 else f"{seconds:.0f} s"


def cells_of(timing: Record | None) -> list[str]:
    """Return the cold time, the warm time and the memory."""
    if not timing:
        return ["–"] * 3
    cold, *later = timing["seconds"]
    warm = shown(statistics.median(later)) if later else ""
    if len(later) >= _FEWEST_FOR_P95:
        warm += f" (p95 {shown(statistics.quantiles(later, n=20, method='inclusive')[-1])})"
    return [shown(cold), warm, f"{timing['gigabytes']:.2f} GB" if timing["gigabytes"] else ""]


def print_table(kind: str, rows: list[Row], results: Results, beside: bool) -> None:
    lines = []
    for row in (each for each in rows if each.kind == kind):
        theirs = {each["name"]: each for each in results.get(row, "beside").get("timings", [])}
        for timing in results.get(row).get("timings", []):
            cells = [timing["name"], row.workspace.replace("none", ""), *cells_of(timing)]
            over = 0.0
            if kind != "yardstick":
                cold, *later = timing["seconds"]
                needs, warm_needs = results.needs(row, Work(**timing["work"]))
                over = max(cold - needs, statistics.median(later or [0]) - warm_needs)
                cells.append(shown(needs) if needs else "")
                cells += cells_of(theirs.get(timing["name"])) if beside else []
            lines.append((over, cells))
    header = ["", "Workspace", "Cold", "Warm", "Memory"]
    if kind != "yardstick":
        header += ["Needs", "Cold, beside", "Warm", "Memory"] if beside else ["Needs"]
    if lines:
        print(f"\n## {_TITLES[kind]}\n\n| {' | '.join(header)} |\n{'|---' * len(header)}|")
    for _, cells in sorted(lines, key=lambda line: -line[0]):
        print(f"| {' | '.join(cells)} |")


def matches(row: Row, phrases: list[str]) -> bool:
    return any(all(word in row.label for word in phrase.split()) for phrase in phrases)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("photos", type=Path)
    parser.add_argument("words", nargs="*", default=[""])
    parser.add_argument("--without", nargs="+", default=[], help="words of rows to leave out")
    parser.add_argument("--beside", type=Path, help="another checkout to run the same rows on")
    parser.add_argument("--long", action="store_true", help="also the rows that take minutes")
    parser.add_argument("--again", action="store_true", help="run rows that have a result too")
    parser.add_argument("--only", choices=("list", "prepare", "print"), help="and time nothing")
    asked = parser.parse_intermixed_args()

    folder, photos = asked.folder.resolve(), asked.photos.resolve()
    versions = [Version(HERE.parents[1], folder / "this", photos)]
    if asked.beside:
        versions.append(Version(asked.beside.resolve(), folder / "beside", photos))
    rows = [row for row in ROWS if matches(row, asked.words) and not matches(row, asked.without)]
    wanted = [row for row in rows if asked.long or not row.long]
    if asked.only == "list":
        print(*(row.label for row in wanted), sep="\n")
        return
    results = Results(folder / "results.jsonl")
    for row in wanted:
        is_ours_alone = row.kind == "yardstick" or row.workspace == "tenfold"
        for version in versions[: 1 if is_ours_alone else None]:
            if asked.only == "prepare" and row.workspace in BUILDS:
                version.kept(row.workspace)
            elif not asked.only and (asked.again or not results.get(row, version.folder.name)):
                results.add(measure(row, version))
    print_machine()
    for kind in _TITLES:
        print_table(kind, rows, results, len(versions) > 1)
    if failed := [row.label for row in rows if "failure" in results.get(row)]:
        raise SystemExit(f"These rows failed: {'; '.join(failed)}.")


if __name__ == "__main__":
    main()
