"""A design while it is being edited. It is kept in the workspace, so it outlives a reload."""

import re
from collections.abc import Iterable
from dataclasses import asdict, fields
from typing import Any

import streamlit as st

from explorer.app.forms.address import widget_key
from explorer.app.forms.display import literal
from explorer.errors import UserError
from explorer.study.arms import SUGGESTED_ARMS
from explorer.study.config import LEARN_FIRST, Config
from explorer.study.design.selection import balanced
from explorer.study.design.simulation import Assumptions
from explorer.study.known_studies import STUDY_DRAFT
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
ALLOWED = {setting.name: setting.metadata["allowed"] for setting in fields(Config)}
_CLASH = "study-draft-clash"


def in_form_words(message: str) -> str:
    """Return the message with the form's labels in place of the settings' names."""
    labelled = re.sub(r"`(\w+)`", lambda found: f"“{LABELS.get(found[1], found[1])}”", message)
    return labelled.replace("hide them with +no-totals", "choose “No totals”")


class DesignDraft:
    """The design form's contents, as any tab last left them.

    Attributes:
        values: Every field by name, as JSON would hold it.
        locked: A study is being created, so nothing can be edited.
    """

    def __init__(self, workspace: Workspace, locked: bool) -> None:
        self._store, self.locked = workspace.store, locked
        self._key = f"study-draft-{workspace.folder}"
        self._workspace, self.values = workspace, self._stored(workspace)

    def field(self, name: str, options: Iterable[object] | None = None) -> dict[str, Any]:
        """Return the arguments that make a widget show and edit this value, among any `options`."""
        value = self.values[name]
        key = widget_key(f"{self._key}-{name}", value)
        if options is None:
            shown = {"value": value}
        elif isinstance(value, list):
            shown = {"options": options, "default": value}
        else:
            shown = {"options": options, "index": list(options).index(value)}
        return shown | {
            "key": key,
            "disabled": self.locked,
            "on_change": lambda: self.set(name, st.session_state[key]),
        }

    def set(self, name: str, value: object) -> None:
        """Store a value, unless it is a text or a list that another tab has changed meanwhile."""
        with self._store.holding(STUDY_DRAFT.path):
            stored = self._stored(self._workspace)
            if isinstance(value, str | list) and stored[name] not in (self.values[name], value):
                st.session_state[_CLASH] = name, value
                return
            changes = {name: value}
            if name == "protocol":
                changes |= self._trials_for(str(value))
            self.values |= changes
            self._store.write_json(STUDY_DRAFT.path, {"values": stored | changes})

    def show_clash(self) -> None:
        """Say so if the last edit was not stored, and show a text so that it is not lost."""
        name, value = st.session_state.pop(_CLASH, ("", None))
        if isinstance(value, str):
            st.warning(
                f"“{LABELS[name]}” was changed in another tab, and now shows that text. Yours "
                "is below, and was not saved.",
                icon=":material/warning:",
            )
            st.code(value, language=None, wrap_lines=True)
        elif name:
            st.toast(
                f"“{LABELS[name]}” had changed in another tab, so your edit was not saved. The "
                "form is now up to date; make it again.",
                icon=":material/warning:",
                duration="long",
            )

    def show_lost_arms(self) -> None:
        """Name the stored arms whose methods this workspace no longer offers."""
        kept: dict[str, Any] = self._store.read_optional(STUDY_DRAFT.path, "values", {})
        arms = kept["arms"] if isinstance(kept.get("arms"), list) else []
        if lost := [arm for arm in arms if not _can_show(self._workspace, arm)]:
            st.warning(
                literal(
                    f"Left out, since the method is no longer offered here: {', '.join(lost)}."
                ),
                icon=":material/warning:",
            )

    def config(self, **changes: Any) -> Config:
        """Return the study's settings, with these changes."""
        values = {name: (self.values | changes)[name] for name in asdict(Config())}
        values["completion_url"] = values["completion_url"].strip()
        return Config(**{n: tuple(v) if isinstance(v, list) else v for n, v in values.items()})  # type: ignore[arg-type]

    def assumptions(self) -> Assumptions:
        """Return what the simulation assumes."""
        return Assumptions(**{name: self.values[name] for name in asdict(Assumptions())})

    def _trials_for(self, protocol: str) -> dict[str, int]:
        """The pairs and practice that a protocol starts with, unless somebody has set their own."""
        names = ("class_pairs", "practice_trials")
        usual, predictions = {n: getattr(Config, n) for n in names}, self._workspace.predictions
        try:
            start = balanced(predictions, self.config(protocol=LEARN_FIRST, **usual))
        except UserError:
            return {}
        learning = {name: getattr(start, name) for name in names}
        before, after = (usual, learning) if protocol == LEARN_FIRST else (learning, usual)
        return after if before.items() <= self.values.items() else {}

    def _stored(self, workspace: Workspace) -> dict[str, Any]:
        arms = [arm for arm in SUGGESTED_ARMS if _can_show(workspace, arm)]
        usual = {n: list(v) if isinstance(v, tuple) else v for n, v in asdict(Config()).items()}
        usual |= {name: float(value) for name, value in asdict(Assumptions()).items()}
        usual |= {"arms": arms, "folder": "study-1"}
        kept: dict[str, Any] = self._store.read_optional(STUDY_DRAFT.path, "values", {})
        values = {n: kept[n] if type(kept.get(n)) is type(v) else v for n, v in usual.items()}
        for name in ("protocol", "candidates"):
            if values[name] not in ALLOWED[name]:
                values[name] = usual[name]
        # The workspace may have been built again since, with other classes and images.
        images = workspace.images
        values["exclude_classes"] = [c for c in values["exclude_classes"] if c in images.classes]
        values["swap_images"] = [name for name in values["swap_images"] if name in images.index]
        values["arms"] = [arm for arm in values["arms"] if _can_show(workspace, arm)]
        return values


def _can_show(workspace: Workspace, arm: str) -> bool:
    usable = [each.name for each in workspace.methods.all() if not workspace.unavailable(each)]
    return arm.partition(":")[0] in (*usable, "random", "none")
