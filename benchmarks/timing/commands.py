"""The commands. Each is run twice, and timed from its start to its exit."""

import re
import shutil
from collections.abc import Callable, Iterator

from timing.trials import BUILDS, EXPLORER, HERE, RUNS, Row, Timing, Trial, Work, timing_of

NOTHING, ONE_PHOTO = Work(), Work(photos=1, again=True)
READ_HELD_OUT, READ_ALL = Work(reads=0.2), Work(reads=1)
# Each row's command lines, for the test that no command is left out.
LINES: list[str] = []


def time_command(
    trial: Trial, line: str, work: Work = NOTHING, note: str = "", runs: range = RUNS
) -> Timing:
    """Run a command line. Its name leaves out the workspace, and the options that name a file."""
    finished = [trial.run(*EXPLORER, *trial.words(line, run)) for run in runs]
    name = re.sub(r" (-w|--data|--config) \S+| \{scratch\}\S*|-?\{run\}|[\[\]]", "", line)
    name = re.sub(r"\{(\w+)\}", lambda found: found[1].upper(), name)
    return timing_of(f"`{name}`{note}", finished, work)


def command(
    lines: str,
    workspaces: str,
    work: Work = NOTHING,
    first: Callable[[Trial], object] | None = None,
    note: str = "",
    long: str = "",
    runs: range = RUNS,
) -> list[Row]:
    """Return a row for each workspace, and a long one for each in `long`.

    Lines that are joined by "; " run in order on one copy. `first` is done before, and not timed.
    """

    def measure(trial: Trial) -> Iterator[Timing]:
        if first:
            first(trial)
        for line in lines.split("; "):
            yield time_command(trial, line, work, note, runs)

    LINES.extend(lines.split("; "))
    name = lines.replace(" -w {w}", "") + note
    return [
        Row("command", name, each, measure, each in long.split())
        for each in f"{workspaces} {long}".split()
    ]


def _empty_cache(trial: Trial) -> None:
    shutil.rmtree(trial.cache, ignore_errors=True)


def _forget_scores(trial: Trial) -> None:
    for folder in ("scores", "presence"):
        shutil.rmtree(trial.workspace / folder, ignore_errors=True)
    trial.unship()


def _build_coffee(trial: Trial) -> Iterator[Timing]:
    shutil.rmtree(trial.workspace)
    _empty_cache(trial)
    words = trial.words(BUILDS["coffee"])
    finished = [trial.run(*EXPLORER, *words) for _ in RUNS]
    yield timing_of("`build`, from nothing", finished, Work(held_out=1, train=1))


def _fit_many_classes(trial: Trial) -> Iterator[Timing]:
    name = "Fitting and scoring Pursuit on 5,000 synthetic classes"
    yield timing_of(name, [trial.run(HERE / "synthetic.py", "classes")])


def fit(method: str, workspaces: str, long: str = "", work: Work = READ_ALL) -> list[Row]:
    line = f"benchmark -w {{w}} --methods {method}"
    return command(line, workspaces, work, Trial.forget_fits, ", unfitted", long, range(1))


ROWS = [
    *command("--help", "none"),
    *command("explain -w {w} {new}", "caltech coffee clothes", ONE_PHOTO),
    *command("explain -w {w} {new}", "caltech", ONE_PHOTO, _empty_cache, ", empty cache"),
    *command("explain -w {w} {image} --method pursuit", "coffee caltech"),
    *command("explain -w {w} {image} --method pursuit --out {out}.pdf", "coffee"),
    # Tracing takes gradients at about 16 points, and first embeds some of the class at that layer.
    *command("explain -w {w} {image} --trace layer3", "coffee", Work(photos=60), long="caltech"),
    *command("benchmark -w {w}", "coffee clothes caltech"),
    *command("benchmark -w {w} --methods bias-only", "tenfold"),
    *command("benchmark -w {w} --methods perfect", "tenfold", runs=range(1)),
    *command("benchmark -w {w} --latex --plot {out}.pdf", "coffee"),
    *command(
        "benchmark -w {w} --methods pursuit",
        "caltech",
        READ_HELD_OUT,
        _forget_scores,
        ", unscored",
        runs=range(1),
    ),
    *fit("pursuit", "coffee clothes caltech", "tenfold"),
    *fit("ice", "coffee caltech", "tenfold"),
    *fit("mcd,cdisco,cshap,sae", "", "coffee"),
    *command(
        "layers -w {w}; benchmark -w {w} --layer layer3 --methods ice",
        "",
        Work(held_out=1, train=1),
        long="coffee",
    ),
    *command("layers -w {w}", "coffee"),
    Row("command", "build, from nothing", "coffee", _build_coffee),
    *command("build -w {out} --data {photos}/clothes --dry-run", "none"),
    *command("mistakes -w {w}", "coffee clothes"),
    *command("mistakes -w {w} --labels", "clothes", long="caltech"),
    *command("compare -w {w} {other}", "clothes"),
    # Mirror, grey, darker, blur, JPEG and corners; and two tests by masks, each with a control.
    *command("audit -w {w} --out {out}.html", "coffee", Work(held_out=10)),
    *command("audit -w {w} --tests corners", "", Work(held_out=1), long="clothes"),
    *command("edit -w {w} --ignore corners --tests none", "coffee", Work(held_out=1, train=1)),
    *command("edit -w {w} --remove 1 [--tests none]", "coffee caltech", READ_ALL),
    *command("edit -w {w} --remove 1", "", Work(held_out=10), long="coffee"),
    *command("concepts -w {w} --class {class}", "coffee clothes", READ_ALL),
    *command("concepts -w {w} --like {new}", "caltech", ONE_PHOTO),
    *command("concepts -w {w} --search 'a wheel {run}'", "", long="caltech"),
    *command("report -w {w} --out {out}.html", "coffee", long="clothes"),
    *command("site -w {w} --out {out}", "clothes", long="coffee", runs=range(1)),
    *command(
        "export -w {w} --method ice --out {out}.npz; "
        "import -w {w} {scratch}/out-0.npz --name mine{run}; forget -w {w} mine{run}",
        "coffee",
        long="caltech",
    ),
    *command("study template; study simulate -w {w} --arms ice:5,pursuit:5", "coffee"),
    Row("command", "fit Pursuit on many classes", "none", _fit_many_classes, long=True),
]
