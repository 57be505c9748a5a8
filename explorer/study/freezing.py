"""Creating a study: everything is drawn and copied, so the workspace can't change it later."""

import secrets
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from explorer.errors import UserError
from explorer.figures.card_html import card_html
from explorer.figures.pictures import image_html
from explorer.measures.surf import METRICS
from explorer.methods.base import Method
from explorer.methods.registry import METHODS, RANDOM, method_named
from explorer.methods.spec import DEFAULT_K, BankSpec
from explorer.paths import ASSETS, cache_folder
from explorer.storage.files import patiently
from explorer.storage.progress import Track, silently
from explorer.storage.store import Store
from explorer.storage.task_runner import run_tasks
from explorer.study.config import LEARN_FIRST, Config
from explorer.study.selection import Pick, pick_items
from explorer.study.study import NO_EXPLANATION, Arm, Item, Study, freeze_stimulus
from explorer.views.card import card_axis, make_card, side_by_side
from explorer.views.pictures import Pictures
from explorer.workspace.explained_image import ExplainedImage
from explorer.workspace.workspace import Workspace

_KNOWN_STUDIES = "studies.json"
_MAX_ARMS = 20


@dataclass(frozen=True)
class ArmChoice:
    spec: BankSpec | None

    @property
    def name(self) -> str:
        return f"{self.spec.method.name}:{self.spec.k}" if self.spec else NO_EXPLANATION

    @property
    def title(self) -> str:
        if not self.spec:
            return "No explanation"
        kind = "Random concepts" if self.spec.method == RANDOM else self.spec.method.title
        return f"{kind}, K = {self.spec.k}"


def parse_arms(texts: Sequence[str], methods: Sequence[Method] = METHODS) -> list[ArmChoice]:
    arms = []
    for text in filter(str.strip, texts):
        name, _, k = (part.strip() for part in text.lower().partition(":"))
        if name == NO_EXPLANATION and not k:
            arms.append(ArmChoice(None))
            continue
        if name == NO_EXPLANATION or (k and not (k.isdecimal() and len(k) < 9)):
            raise UserError(f"The arm {text!r} makes no sense; write it as craft:5 or none.")
        method = method_named(name, methods)
        arms.append(ArmChoice(BankSpec(method, int(k or DEFAULT_K))))
    if not 1 <= len(arms) <= _MAX_ARMS or len(set(arms)) < len(arms):
        raise UserError(f"A study needs 1 to {_MAX_ARMS} different arms, such as craft:5,none.")
    return arms


def explained_classes(picks: Sequence[Pick], config: Config) -> list[int]:
    return sorted({c for pick in picks if _has_cards(pick, config) for c in pick.candidates})


def create_study(
    workspace: Workspace, folder: Path, config: Config, track: Track = silently
) -> Study:
    """The folder appears whole or not at all."""
    folder = folder.expanduser().resolve()
    check_new_folder(folder)
    arms = parse_arms(config.arms, workspace.methods.all())
    picks, warnings = pick_items(workspace.predictions, config)
    if config.consent == Config.consent:
        warnings.append("The consent text is the built-in example; set your own before recruiting.")
    if workspace.manifest.source == "sample":
        warnings.append("The images are the built-in drawn sample, not Caltech-101.")
    for arm in arms:
        if arm.spec:
            run_tasks(workspace.scores.plan(arm.spec), f"Scoring {arm.title}", track)
            fitting = workspace.banks.plan(arm.spec, explained_classes(picks, config))
            run_tasks(fitting, f"Fitting {arm.title}", track)

    config = replace(
        config,
        arms=tuple(arm.name for arm in arms),
        completion_code=config.completion_code.strip() or secrets.token_hex(4).upper(),
    )
    sheets = ((ASSETS / "theme" / name).read_text("utf-8") for name in ("cards.css", "study.css"))
    classes, manifest = workspace.images.classes, workspace.manifest
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".creating-") as scratch:
            (draft := Path(scratch) / "study").mkdir(mode=0o700)
            study = Study(
                draft,
                config,
                arms=[_frozen_arm(workspace, arm) for arm in arms],
                items=[
                    _item(workspace, draft, p, arms, config)
                    for p in track(picks, "Drawing stimuli")
                ],
                titles={classes[c]: workspace.titles[c] for pick in picks for c in pick.candidates},
                style=freeze_stimulus(draft, "".join(sheets)),
                origin={
                    "source": manifest.source,
                    "model": manifest.model.base,
                    "workspace_key": workspace.key,
                    "created": datetime.now(UTC).isoformat(timespec="seconds"),
                },
                warnings=warnings,
                secret=secrets.token_hex(16),
            )
            study.write()
            Store(draft).remove("locks")
            note = "# A record of this study's design. Editing it changes nothing here.\n\n"
            (draft / "design.toml").write_text(note + config.as_toml(), "utf-8")
            patiently(lambda: draft.replace(folder))
    except OSError as error:
        raise UserError(
            f"Cannot create {folder} ({error.strerror}); choose another place."
        ) from error
    if workspace.store.writable:
        with workspace.store.holding(_KNOWN_STUDIES):
            folders = dict.fromkeys(map(str, [folder, *known_studies(workspace)]))
            workspace.store.write_json(_KNOWN_STUDIES, {"folders": list(folders)})
    return replace(study, folder=folder)


def check_new_folder(folder: Path) -> None:
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise UserError(f"{folder} already exists, and is never overwritten; choose another name.")
    if folder.resolve().is_relative_to(cache_folder().resolve()):
        raise UserError(f"{folder} is in the cache, which may be deleted; choose another place.")


def known_studies(workspace: Workspace) -> list[Path]:
    """Those created from this workspace, newest first."""
    folders: list[str] = workspace.store.read_optional(_KNOWN_STUDIES, "folders", [])
    return [Path(folder) for folder in folders]


def _has_cards(pick: Pick, config: Config) -> bool:
    return config.protocol != LEARN_FIRST or pick.phase == "practice"


def _frozen_arm(workspace: Workspace, arm: ArmChoice) -> Arm:
    if not arm.spec:
        return Arm(arm.name, arm.title, NO_EXPLANATION, None, None)
    metrics = workspace.scores.summary(arm.spec).metrics
    return Arm(
        arm.name, arm.title, arm.spec.method.name, arm.spec.k, {m: metrics[m].mean for m in METRICS}
    )


def _item(
    workspace: Workspace, folder: Path, pick: Pick, arms: Sequence[ArmChoice], config: Config
) -> Item:
    images, photo = workspace.images, workspace.photos.open(pick.image)
    cards, surrogate_predictions = {}, {}
    for arm in arms:
        if not arm.spec:
            continue
        predicted = workspace.scores.by_image(arm.spec).surrogate_predictions
        surrogate_predictions[arm.name] = images.classes[
            predicted[np.searchsorted(images.held_out, pick.image)]
        ]
        if _has_cards(pick, config):
            explained = ExplainedImage(
                workspace, workspace.embeddings.of_image(pick.image), arm.spec
            )
            # The subtitle and the note would tell participants which arm they are in.
            faces = side_by_side(
                [
                    replace(
                        make_card(explained, c, alias=workspace.titles[c]), subtitle="", note=""
                    )
                    for c in pick.candidates
                ]
            )
            html = "".join(
                card_html(face, Pictures(workspace.photos, photo), card_axis(faces))
                for face in faces
            )
            cards[arm.name] = freeze_stimulus(folder, html)
    return Item(
        pick.phase,
        images.names[pick.image],
        candidates=[images.classes[c] for c in pick.candidates],
        answer=images.classes[pick.answer],
        model_prediction=images.classes[workspace.predictions.classes[pick.image]],
        true_label=images.classes[images.labels[pick.image]],
        surrogate_predictions=surrogate_predictions,
        photo=freeze_stimulus(
            folder, image_html(workspace.photos.view(photo, size=448), "The photo")
        ),
        cards=cards,
    )
