"""Building a new workspace in the background, from what was typed into the app's form."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from explorer.jobs.plans import fit_and_score
from explorer.methods.spec import DEFAULT_K
from explorer.models.loading.choice import ModelChoice, choose_pixels
from explorer.models.loading.class_names import read_class_names
from explorer.option_names import asked_from
from explorer.paths import cache_folder
from explorer.setup.opening import open_workspace
from explorer.setup.request import Request
from explorer.storage.store import Store
from explorer.storage.tasks import Result, Task
from explorer.workspace.names.notices import carry_names

Step = TypeVar("Step")
# Not known in advance, but long enough that a stopped build is abandoned at once.
_SECONDS = 600


def builds_store() -> Store:
    """Holds the queue of builds. It has a worker of its own, so that no page waits for a build."""
    return Store(cache_folder() / "builds")


def build_task(key: str, fields: Mapping[str, Any]) -> Task:
    """`fields` has the `folder`, and those of `build`'s options that were given."""
    store = builds_store()

    def track(steps: Sequence[Step], description: str) -> Iterator[Step]:
        for done, step in enumerate(steps):
            store.write_json(
                _progress_file(key), {"text": f"{description}: {done / len(steps):.0%}"}
            )
            yield step

    @asked_from("form")
    def build() -> Result:
        workspace = open_workspace(_request(fields), track).workspace
        fit_and_score(workspace, workspace.starting_methods, [DEFAULT_K], track)
        carry_names(workspace)
        return {}, {}

    return Task(store, f"{key}/built.safetensors", "Building", _SECONDS, build)


def build_progress(key: str) -> str:
    return builds_store().read_optional(_progress_file(key), "text", "") or "Starting…"


def _progress_file(key: str) -> str:
    return f"{key}/progress.json"


def _request(fields: Mapping[str, Any]) -> Request:
    pixels = dict(fields.get("pixels", {}))
    model = ModelChoice(
        spec=fields.get("model", ""),
        architecture=fields.get("arch", ""),
        class_names=read_class_names(fields["class_names"]) if "class_names" in fields else (),
        zero_shot=fields.get("zero_shot", False),
        prompts=fields.get("prompts", ()),
        pixels=choose_pixels(None, pixels.pop("resize", None), **pixels),
    )
    return Request(
        folder=Path(fields["folder"]),
        data=Path(fields["data"]) if "data" in fields else None,
        group=fields.get("group", ""),
        model=model,
        task=fields.get("task"),
        columns=[name.strip() for name in fields.get("columns", "").split(",") if name.strip()],
        head=fields.get("head"),
        retrain=fields.get("retrain", False),
        builds=True,
    )
