"""The workspaces that this server has open, which its pages and its routes share."""

import os
import threading
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache, partial
from pathlib import Path

from explorer.app.fragments.context import PageContext
from explorer.app.server.access import NEEDS_LINK, Rights, is_published, is_read_only
from explorer.cards.pictures import SURROUNDINGS, picture_name
from explorer.errors import UserError
from explorer.jobs.goals import Job
from explorer.jobs.queue import JobQueue, Lane
from explorer.storage.store import Store, make_key
from explorer.workspace.building.opening import open_workspace
from explorer.workspace.building.options import BuildOptions
from explorer.workspace.building.recent_workspaces import known_workspaces, workspace_id
from explorer.workspace.manifest import Manifest, manifest_time
from explorer.workspace.migration.steps import is_outdated
from explorer.workspace.workspace import Workspace

_CROWD, _SECONDS = 4, 5.0
# One lock a workspace, since opening one may take minutes.
_OPENING: defaultdict[Path, threading.Lock] = defaultdict(threading.Lock)


@dataclass
class Crowd:
    """The visitors who clicked in the last few seconds.

    With many at once, each one's prefetches would delay the others' clicks.
    """

    _last_seen: dict[str, float] = field(default_factory=dict)

    def note(self, visitor: str) -> None:
        """Record that this visitor has just clicked."""
        self._last_seen = self._recent() | {visitor: time.monotonic()}

    @property
    def is_large(self) -> bool:
        """Return whether so many are clicking that nothing should be done in advance."""
        return len(self._recent()) >= _CROWD

    def _recent(self) -> dict[str, float]:
        since = time.monotonic() - _SECONDS
        return {visitor: at for visitor, at in self._last_seen.items() if at > since}


class NeedsToken(UserError):
    """The error for what may be there, but only for a visitor who has the token."""


@dataclass(frozen=True)
class ServedWorkspace:
    """An open workspace with its queue, shared by all its visitors.

    Attributes:
        seen: The images that somebody has opened, whose embeddings are therefore at hand.
    """

    workspace: Workspace
    queue: JobQueue
    seen: set[int] = field(default_factory=set)
    crowd: Crowd = field(default_factory=Crowd)

    @property
    def read_only(self) -> bool:
        """Return whether nothing can be computed or stored here, whoever asks."""
        return is_read_only() or not self.workspace.store.writable

    @property
    def link(self) -> dict[str, str]:
        """Return what an address must carry to open this workspace, and not the server's first."""
        folder = self.workspace.folder
        return {} if folder == served_folder() else {"workspace": workspace_id(folder)}

    def context(self, rights: Rights, in_advance: bool = False) -> PageContext:
        """Return what fragments are drawn from, for a visitor with these rights.

        Its addresses are relative, so that they hold behind a proxy with a path prefix.
        """
        workspace = self.workspace
        # Browsers keep pictures for good, so the address changes whenever the pixels might.
        stamp = make_key(workspace.key, repr(workspace.photos.preprocessing), SURROUNDINGS)
        folder = f"surf/picture/{workspace_id(workspace.folder)}/{stamp}"
        refusal = rights.refusal
        if not (refusal or workspace.store.writable):
            refusal = "This workspace's folder is read-only. To make changes, open a copy of it."
        return PageContext(
            workspace=workspace,
            picture_url=lambda picture: f"{folder}/{picture_name(picture)}",
            downloads="surf/file/",
            link=self.link,
            queue=None if self.read_only else self.queue,
            refusal=refusal,
            shown=rights.shown,
            in_advance=in_advance,
            seen=self.seen,
            others=partial(self._others, rights),
            open_other=lambda folder: open_served(folder).context(rights, in_advance),
        )

    def send_needs(self, visitor: str, needs: Mapping[Lane, Sequence[Job]]) -> None:
        """Replace what this visitor needed before."""
        if not self.read_only:
            for lane, jobs in needs.items():
                is_declined = lane == Lane.AHEAD and self.crowd.is_large
                self.queue.request(visitor, lane, [] if is_declined else jobs)

    def _others(self, rights: Rights) -> dict[str, Path]:
        visible = visible_workspaces(rights)
        return {key: folder for key, folder in visible.items() if folder != self.workspace.folder}


def served_folder() -> Path:
    """Return the folder of the workspace that the server was started with."""
    named = os.environ.get("SURF_WORKSPACE")
    return Path(named).resolve() if named else _default_folder()


def visible_workspaces(rights: Rights) -> dict[str, Path]:
    """Return the folders of the workspaces that this visitor may open, by ID."""
    return {key: folder for key, folder in _offered(rights).items() if _may_open(folder, rights)}


def folder_of(asked: str | None, rights: Rights) -> Path:
    """Return the folder of the workspace with this ID or name, or by default the served one.

    Raises:
        NeedsToken: This visitor may not open it.
        UserError: There is no such workspace, or several have this name.
    """
    folder = served_folder()
    if asked and asked != workspace_id(folder):
        folder = _offered(rights).get(asked) or _folder_named(asked, rights)
    if not _may_open(folder, rights):
        raise NeedsToken(f"This workspace is private. {NEEDS_LINK}")
    return folder


def _offered(rights: Rights) -> dict[str, Path]:
    """A read-only or published server has other workspaces for nobody but its owner."""
    has_others = rights.is_owner or not (is_read_only() or is_published())
    others = known_workspaces() if has_others else {}
    return others | {workspace_id(served_folder()): served_folder()}


def _folder_named(name: str, rights: Rights) -> Path:
    # Only among those that they may open, so that a visitor cannot test which names exist.
    named = {key: f for key, f in visible_workspaces(rights).items() if f.name == name}
    if len(named) > 1:
        raise UserError(f"Several workspaces have this name; give one's ID: {', '.join(named)}.")
    if not named:
        hint = "" if rights.has_token else f" Or it may be private. {NEEDS_LINK}"
        raise UserError(f"This address names a workspace that is not here, or no longer.{hint}")
    return named.popitem()[1]


def _may_open(folder: Path, rights: Rights) -> bool:
    if rights.has_token or (is_published() and folder == served_folder()):
        return True
    return _is_public(folder, manifest_time(folder))


@lru_cache(maxsize=64)
def _is_public(folder: Path, written: int) -> bool:
    """Whether it holds only our own images and a published model, so that anybody may look."""
    if is_outdated(store := Store(folder)) or not written:
        return False
    manifest = Manifest.read(store)
    backbone = manifest.model.backbone
    return manifest.source != "data" and not (backbone and backbone.is_users)


def open_served(folder: Path) -> ServedWorkspace:
    """Return the open workspace in this folder, opening it if nobody has yet."""
    with _OPENING[folder]:
        return _open(folder, manifest_time(folder))


@cache
def _default_folder() -> Path:
    return open_workspace(BuildOptions()).workspace.folder


@lru_cache(maxsize=3)
def _open(folder: Path, written: int) -> ServedWorkspace:
    """`written` is there so that a workspace rebuilt under the running app is opened anew."""
    # `serve` has just brought its own workspace up to date.
    fresh = folder == served_folder() and written
    workspace = (
        Workspace(folder) if fresh else open_workspace(BuildOptions(folder=folder)).workspace
    )
    queue = JobQueue(workspace)
    if workspace.store.writable and not is_read_only():
        queue.forget_failures()
    return ServedWorkspace(workspace, queue)
