"""Running tasks on Dask workers that share the workspace's folder. Needs the `dask` extra.

Only a task's address travels. The worker finds the same task in the same workspace and runs it,
so results arrive through the folder, and a task that is run twice is made once.
"""

import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache, partial
from importlib.util import find_spec
from operator import attrgetter
from pathlib import Path
from typing import Any

from explorer import __version__
from explorer.errors import Interrupted, UserError, install_hint
from explorer.methods.registry import method_named
from explorer.methods.spec import BankSpec
from explorer.storage.kinds import kind_named
from explorer.storage.store import Store
from explorer.storage.task_runner import CLUSTER
from explorer.storage.tasks import Task
from explorer.workspace import kinds
from explorer.workspace.manifest import ModelRecord, manifest_time
from explorer.workspace.model import Model
from explorer.workspace.shards import ShardEmbedder
from explorer.workspace.workspace import Workspace

CONNECT_SECONDS = 10
WORKER_SECONDS = 60

_embedders: dict[tuple[str, Path, str], ShardEmbedder] = {}


@contextmanager
def on_cluster(scheduler: str | None) -> Iterator[None]:
    """Make `run_tasks` use the scheduler at this address, if one is given, within the block."""
    if scheduler is None:
        yield
        return
    if not find_spec("distributed"):
        raise UserError(f"--scheduler needs the dask extra; {install_hint('dask')}")
    from distributed import Client

    try:
        client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UserError(
            f"No Dask scheduler answers at {scheduler!r}; start one with `dask scheduler` and "
            "give the address that it prints."
        ) from error
    token = CLUSTER.set(partial(_run_remotely, client, uuid.uuid4().hex))
    try:
        with client:
            yield
    finally:
        CLUSTER.reset(token)


def _run_remotely(client: Any, build: str, tasks: Sequence[Task]) -> Iterator[None]:
    from concurrent.futures import CancelledError

    from distributed import KilledWorker

    folder = tasks[0].store.root.resolve()
    run = partial(_run_here, __version__, build, folder)
    try:
        # Wrapped, because Dask would look for graphs of its own inside a tuple.
        futures = client.map(run, [partial(tuple, task.address) for task in tasks], pure=False)
        for task, future in zip(tasks, futures, strict=True):
            _wait(client, future)
            # Listing the folder makes a network file system look again.
            if not (task.done or task.name in task.store.names(f"{Path(task.name).parent}/*")):
                raise UserError(
                    f"The workers' results do not reach {folder}; keep the workspace in a folder "
                    "that every machine shares, and run the same version on each."
                )
            yield
    except KilledWorker as error:
        raise Interrupted(
            "One task kept killing its workers, which may lack memory; give them more and run "
            "this again to resume."
        ) from error
    except ModuleNotFoundError as error:
        raise UserError(f"The workers lack {error.name}; install SURF Explorer on each.") from error
    except (CancelledError, ConnectionError) as error:
        raise Interrupted(
            "The scheduler has gone; start it and run this again to resume."
        ) from error


def _wait(client: Any, future: Any) -> None:
    while True:
        try:
            return future.result(timeout=WORKER_SECONDS)
        except TimeoutError:
            if future.done():
                return future.result()
            if not client.nthreads():
                raise Interrupted(
                    "The scheduler has no workers; start some with `dask worker` and run this "
                    "again to resume."
                ) from None


def _run_here(version: str, build: str, folder: Path, address: Any) -> None:
    if version != __version__:
        raise UserError(f"A worker has SURF Explorer {__version__}, not {version}; install one.")
    if not folder.is_dir():
        raise UserError(f"A worker cannot see {folder}; share it at that path on every machine.")
    name, *arguments = address()
    kind = kind_named(name)
    if kind == kinds.SHARD:
        record, *shard = arguments
        _embedder(build, folder, record).task(*shard).run()
        return
    find = attrgetter(kind.found_at)(_workspace(folder, manifest_time(folder)))
    if kind == kinds.SEGMENTS:
        find(*arguments).run()
        return
    header, *rest = arguments
    find(BankSpec.varied(method_named(header["method"]), header["k"], header), *rest).run()


def _embedder(build: str, folder: Path, record: ModelRecord) -> ShardEmbedder:
    """A worker keeps the latest build's network, since loading one takes seconds."""
    key = (build, folder, record.key)
    if not (embedder := _embedders.get(key)):
        _embedders.clear()
        store = Store(folder)
        embedder = _embedders[key] = ShardEmbedder(store, Model(store, record))
    return embedder


@lru_cache(maxsize=1)
def _workspace(folder: Path, written: int) -> Workspace:
    return Workspace(folder)
