"""The workspaces that this server has open, which its pages and its routes share."""

import logging
import os
import threading
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache, partial
from pathlib import Path

from explorer.app.fragments.scene import Scene
from explorer.app.server.access import is_read_only
from explorer.app.server.crowd import Crowd
from explorer.errors import UserError
from explorer.figures.picture_files import picture_name
from explorer.jobs.goals import Job
from explorer.jobs.queue import JobQueue, Lane
from explorer.setup.migration.steps import is_outdated
from explorer.setup.opening import open_workspace
from explorer.setup.recent_workspaces import known_workspaces, workspace_id
from explorer.setup.request import Request
from explorer.storage.store import Store, make_key
from explorer.views.pictures import SURROUNDINGS
from explorer.workspace.manifest import Manifest, manifest_time
from explorer.workspace.workspace import Workspace

NEEDS_LINK = "Open the link that `surf-explorer` printed in its terminal, which holds a token."
# One lock a workspace, since opening one may take minutes.
_OPENING: defaultdict[Path, threading.Lock] = defaultdict(threading.Lock)


class UnknownWorkspace(UserError):
    """Its message names no file, so anybody may read it."""


class NeedsToken(UnknownWorkspace):
    """The workspace may be there, but this visitor has not shown that they own it."""


@dataclass(frozen=True)
class Served:
    """`seen` holds the images that somebody has opened, whose embeddings are therefore at hand."""

    workspace: Workspace
    queue: JobQueue
    seen: set[int] = field(default_factory=set)
    crowd: Crowd = field(default_factory=Crowd)

    @property
    def read_only(self) -> bool:
        return is_read_only() or not self.workspace.store.writable

    @property
    def link(self) -> dict[str, str]:
        """What an address must carry to open this workspace, and not the server's first."""
        folder = self.workspace.folder
        return {} if folder == served_folder() else {"workspace": workspace_id(folder)}

    def scene(self, in_advance: bool = False, owner: bool = False) -> Scene:
        """Its addresses are relative, so that they hold behind a proxy with a path prefix."""
        workspace = self.workspace
        # Browsers keep pictures for good, so the address changes whenever the pixels might.
        stamp = make_key(workspace.key, repr(workspace.photos.preprocessing), SURROUNDINGS)
        folder = f"surf/picture/{workspace_id(workspace.folder)}/{stamp}"
        return Scene(
            workspace=workspace,
            picture_url=lambda picture: f"{folder}/{picture_name(picture)}",
            downloads="surf/file/",
            link=self.link,
            queue=None if self.read_only else self.queue,
            in_advance=in_advance,
            seen=self.seen,
            others=partial(self._others, owner),
            open_other=lambda folder: open_served(folder).scene(in_advance),
        )

    def send_needs(self, visitor: str, needs: Mapping[Lane, Sequence[Job]]) -> None:
        """Replace what this visitor needed before."""
        if not self.read_only:
            for lane, jobs in needs.items():
                is_declined = lane == Lane.AHEAD and self.crowd.is_large
                self.queue.request(visitor, lane, [] if is_declined else jobs)

    def _others(self, owner: bool) -> dict[str, Path]:
        known = {} if is_read_only() else known_workspaces()
        others = {key: folder for key, folder in known.items() if folder != self.workspace.folder}
        return {key: folder for key, folder in others.items() if owner or is_public(folder)}


def public_message(error: UserError) -> str:
    """The error's own words, unless strangers may be reading: it may name the server's files."""
    if not is_read_only() or isinstance(error, UnknownWorkspace):
        return str(error)
    logging.getLogger(__name__).error("%s", error)
    return "This could not be shown; the server's log says why."


def served_folder() -> Path:
    named = os.environ.get("SURF_WORKSPACE")
    return Path(named).resolve() if named else _default_folder()


def folder_of(key: str | None, owner: bool) -> Path:
    """The workspace of this ID, or without one the served one. A read-only server has no other."""
    folder: Path | None = served_folder()
    if key and key != workspace_id(served_folder()):
        folder = None if is_read_only() else known_workspaces().get(key)
    if not folder:
        raise UnknownWorkspace("This address names a workspace that is not here, or no longer.")
    if not (owner or is_read_only() or is_public(folder)):
        raise NeedsToken(f"This workspace is private. {NEEDS_LINK}")
    return folder


def is_public(folder: Path) -> bool:
    """Whether it holds only our own images and a published model, so that anybody may use it."""
    return _is_public(folder, manifest_time(folder))


@lru_cache(maxsize=64)
def _is_public(folder: Path, written: int) -> bool:
    if is_outdated(store := Store(folder)) or not written:
        return False
    manifest = Manifest.read(store)
    backbone = manifest.model.backbone
    return manifest.source != "data" and not (backbone and backbone.is_users)


def open_served(folder: Path) -> Served:
    with _OPENING[folder]:
        return _open(folder, manifest_time(folder))


@cache
def _default_folder() -> Path:
    return open_workspace(Request()).workspace.folder


@lru_cache(maxsize=3)
def _open(folder: Path, written: int) -> Served:
    """`written` is there so that a workspace rebuilt under the running app is opened anew."""
    # `serve` has just brought its own workspace up to date.
    fresh = folder == served_folder() and written
    workspace = Workspace(folder) if fresh else open_workspace(Request(folder=folder)).workspace
    queue = JobQueue(workspace)
    if workspace.store.writable and not is_read_only():
        queue.forget_failures()
    return Served(workspace, queue)
