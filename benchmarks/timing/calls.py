"""The Python calls. Each is made twice in a new process, once the workspace is open as `w`."""

from collections.abc import Iterator

from harness import sized

from timing.commands import NOTHING, READ_ALL, READ_HELD_OUT
from timing.trials import RUNS, Row, Timing, Trial, Work

_PROGRAM = """
import json, time
import numpy as np
import explorer
{setup}
seconds = []
for run in range({runs}):
    start = time.perf_counter()
    {statement}
    seconds.append(time.perf_counter() - start)
print(json.dumps(seconds))
"""
_OPEN = "w = explorer.open_workspace('{w}')\n"
_NAMES = "names = list(w.images().query('split != \"train\"').image)"
_ARRAYS = """
random = np.random.default_rng(0)
weight = random.normal(size=(100, 2048))
arrays = random.random((2000, 2048)), weight, np.zeros(100), weight[:, None], np.ones((100, 1))
"""
_OWN_METHOD = """
def own(data, k):
    return explorer.Concepts(data.embeddings[:k], data.embeddings[:k] @ data.weight)
"""
BATCH = sized(64, 2)
# Each row's code, for the test that no call is left out.
CODE: list[str] = []


def call(
    statement: str,
    workspaces: str,
    work: Work = NOTHING,
    setup: str = "",
    name: str = "",
    long: str = "",
    opens: bool = True,
    photos: int = 0,
) -> list[Row]:
    """Return a row for each workspace. A run has `photos` new photos as `new[run]`."""
    name = name or f"`{statement}`"

    def measure(trial: Trial) -> Iterator[Timing]:
        before = trial.fill(_OPEN * opens + setup)
        if photos:
            new = list(map(str, trial.new_photos(2 * photos)))
            before += f"\nnew = {[new[:photos], new[photos:]]}"
        program = _PROGRAM.format(setup=before, statement=statement, runs=len(RUNS))
        finished = trial.run("-c", program)
        yield Timing(name, finished.reported, finished.gigabytes, work)

    CODE.append(setup + statement)
    return [
        Row("call", name, each, measure, each in long.split())
        for each in f"{workspaces} {long}".split()
    ]


ROWS = [
    *call(
        "w.explain(new[run], 'pursuit')",
        "clothes",
        Work(photos=BATCH, again=True),
        name=f"`w.explain` of {BATCH} new photos",
        photos=BATCH,
    ),
    *call(
        "w.explain(names[:1000], 'pursuit')",
        "caltech",
        Work(reads=0.12, again=True),
        _NAMES,
        "`w.explain` of 1,000 embedded photos",
    ),
    *call("explorer.surf_score(*arrays)", "none", setup=_ARRAYS, opens=False),
    *call(
        "explorer.open_workspace(folder)",
        "coffee caltech tenfold",
        setup="folder = '{w}'",
        opens=False,
    ),
    *call(
        "explorer.build_workspace(folder)",
        "coffee",
        setup="folder = '{w}'",
        name="`explorer.build_workspace`, with nothing left to do",
        opens=False,
    ),
    *call(
        "explorer.register_method('own', own); w.score('own')",
        "coffee",
        Work(reads=1, again=True),
        _OWN_METHOD,
    ),
    *call("w.images()", "coffee tenfold"),
    *call("w.embeddings(), w.head_weight, w.head_bias", "coffee caltech"),
    *call("w.concepts('pursuit')", "coffee caltech", READ_ALL),
    *call("w.explain(names[0]).save(f'{run}.pdf')", "coffee", setup=_NAMES),
    *call("w.score('pursuit'), w.errors('pursuit')", "coffee caltech"),
    *call("w.benchmark(), w.latex()", "coffee caltech"),
    *call("w.chart().save(f'{run}.pdf')", "coffee"),
    *call(
        "w.import_concepts(f'mine{run}', mine); w.score(f'mine{run}'); w.forget(f'mine{run}')",
        "coffee",
        READ_HELD_OUT,
        "mine = dict(concept_vectors=w.embeddings()[:50], projection='linear')",
        "`w.import_concepts`, `w.score` and `w.forget`",
        long="caltech",
    ),
    *call("w.mistakes()", "coffee"),
    *call("w.doubtful_labels()", "coffee"),
    *call("w.compare(other)", "", setup="other = '{other}'", long="clothes"),
    *call("w.audit(['corners'])", "coffee", Work(held_out=1)),
    *call("w.edit(remove=1, tests=[])", "coffee", READ_ALL),
    *call("w.remove_concepts(1, f'edited-{run}')", "coffee", Work(reads=1, again=True)),
]
