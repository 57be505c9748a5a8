"""A design while it is being edited. It is kept in the workspace, so it outlives a reload."""

import re
from dataclasses import asdict
from typing import Any

import streamlit as st

from explorer.study.arms import SUGGESTED_ARMS
from explorer.study.config import Config
from explorer.study.design.simulation import Assumptions
from explorer.workspace.workspace import Workspace

LABELS = {
    "arms": "Arms",
    "protocol": "Protocol",
    "candidates": "Candidate classes",
    "practice_trials": "Practice trials",
    "test_trials": "Test trials",
    "attention_checks": "Attention checks",
    "allowed_failures": "Failures allowed",
    "class_pairs": "Class pairs",
    "seed": "Seed",
    "check_understanding": "Check understanding first",
    "exclude_classes": "Classes to leave out",
    "show_faces": "Show people's faces",
    "swap_images": "Swapped items",
    "title": "Title",
    "consent": "Consent",
    "debrief": "Debrief",
    "completion_code": "Completion code",
    "completion_url": "Completion address",
    "baseline": "Control's accuracy (%)",
    "effect": "Effect (points)",
    "spread": "People's spread (points)",
    "seconds": "Seconds a trial",
    "hourly_pay": "Pay an hour",
    "lost": "Left out (%)",
    "fee": "Platform's fee (%)",
    "folder": "Folder name",
}
_FILE = "study-draft.json"
_CLASH = "study-draft-clash"


def in_form_words(message: str) -> str:
    """The message, with the form's labels in place of the settings' names."""
    labelled = re.sub(r"`(\w+)`", lambda found: f"“{LABELS.get(found[1], found[1])}”", message)
    return labelled.replace("hide them with +no-totals", "choose “No totals”")


class DesignDraft:
    """`values` holds every field by name, as JSON would. While `locked`, none can be edited."""

    def __init__(self, workspace: Workspace, locked: bool) -> None:
        self._store, self.locked = workspace.store, locked
        self._key = f"study-draft-{workspace.folder}"
        self._workspace, self.values = workspace, self._stored(workspace)

    def field(self, name: str) -> dict[str, Any]:
        """The arguments that make a widget show and edit this value, as any tab last left it."""
        key = f"{self._key}-{name}"
        if st.session_state.get(key) != self.values[name]:
            st.session_state[key] = self.values[name]
        return {
            "key": key,
            "disabled": self.locked,
            "on_change": lambda: self.set(name, st.session_state[key]),
        }

    def set(self, name: str, value: object) -> None:
        """Text that another tab has changed since this one showed it is not overwritten."""
        with self._store.holding(_FILE):
            stored = self._stored(self._workspace)
            if isinstance(value, str) and stored[name] not in (self.values[name], value):
                st.session_state[_CLASH] = name, value
                return
            changes = {name: value}
            # The control is taken to be at chance, unless somebody has said otherwise.
            if (
                name == "candidates"
                and isinstance(value, int)
                and stored["baseline"] == 100 / stored[name]
            ):
                changes["baseline"] = 100 / value
            self.values |= changes
            self._store.write_json(_FILE, {"values": stored | changes})

    def show_clash(self) -> None:
        if clash := st.session_state.pop(_CLASH, None):
            st.warning(
                f"“{LABELS[clash[0]]}” was changed in another tab, and now shows that text. Yours "
                "is below, and was not saved.",
                icon=":material/warning:",
            )
            st.code(clash[1], language=None, wrap_lines=True)

    def config(self, **changes: Any) -> Config:
        values = {name: (self.values | changes)[name] for name in asdict(Config())}
        values["completion_url"] = values["completion_url"].strip()
        return Config(**{n: tuple(v) if isinstance(v, list) else v for n, v in values.items()})  # type: ignore[arg-type]

    def assumptions(self) -> Assumptions:
        return Assumptions(**{name: self.values[name] for name in asdict(Assumptions())})

    def _stored(self, workspace: Workspace) -> dict[str, Any]:
        arms = [arm for arm in SUGGESTED_ARMS if _can_show(workspace, arm)]
        usual = {n: list(v) if isinstance(v, tuple) else v for n, v in asdict(Config()).items()}
        usual |= {name: float(value) for name, value in asdict(Assumptions()).items()}
        usual |= {"arms": arms, "folder": "study-1"}
        kept: dict[str, Any] = self._store.read_optional(_FILE, "values", {})
        values = {n: kept[n] if type(kept.get(n)) is type(v) else v for n, v in usual.items()}
        # The workspace may have been built again since, with other classes and images.
        images = workspace.images
        values["exclude_classes"] = [c for c in values["exclude_classes"] if c in images.classes]
        values["swap_images"] = [name for name in values["swap_images"] if name in images.index]
        values["arms"] = [arm for arm in values["arms"] if _can_show(workspace, arm)]
        return values


def _can_show(workspace: Workspace, arm: str) -> bool:
    usable = [each.name for each in workspace.methods.all() if not workspace.unavailable(each)]
    return arm.partition(":")[0] in (*usable, "random", "none")
