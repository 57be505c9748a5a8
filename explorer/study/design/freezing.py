"""Creating a study: everything is drawn and copied, so the workspace can't change it later."""

import secrets
import tempfile
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from explorer.cards.html.picture_urls import image_html
from explorer.errors import UserError
from explorer.measures.metrics import metrics_of
from explorer.paths import ASSETS, cache_folder, expanded
from explorer.storage.files import patiently
from explorer.storage.progress import Track, silently
from explorer.storage.store import Store
from explorer.study.arms import ArmChoice
from explorer.study.config import Config
from explorer.study.design.design import Design
from explorer.study.design.selection import Pick
from explorer.study.design.stimuli import stimulus_html
from explorer.study.design.teaching import tour
from explorer.study.known_studies import remember_study
from explorer.study.study import NO_EXPLANATION, Arm, Item, Study, freeze_stimulus
from explorer.workspace.workspace import Workspace


def create_study(
    workspace: Workspace, folder: Path, config: Config, track: Track = silently
) -> Study:
    """Create a study in a new folder, which is private and appears whole or not at all."""
    folder = expanded(folder).resolve()
    check_new_folder(folder)
    design = Design(workspace, config)
    design.prepare(track)
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".creating-") as scratch:
            (draft := Path(scratch) / "study").mkdir(mode=0o700)
            study = _freeze(design, draft, track)
            study.write()
            Store(draft).remove("locks")
            note = "# A record of this study's design. Editing it changes nothing here.\n\n"
            (draft / "design.toml").write_text(note + study.config.as_toml(), "utf-8")
            patiently(lambda: draft.replace(folder))
    except OSError as error:
        raise UserError(
            f"Cannot create {folder} ({error.strerror}); choose another place."
        ) from error
    remember_study(workspace, folder)
    return replace(study, folder=folder)


def check_new_folder(folder: Path) -> None:
    """Refuse a folder that holds anything, or that lies in the cache."""
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise UserError(f"{folder} already exists, and is never overwritten; choose another name.")
    if folder.resolve().is_relative_to(cache_folder().resolve()):
        raise UserError(f"{folder} is in the cache, which may be deleted; choose another place.")


def _freeze(design: Design, folder: Path, track: Track) -> Study:
    workspace, classes = design.workspace, design.workspace.images.classes
    sheets = ((ASSETS / "theme" / name).read_text("utf-8") for name in ("cards.css", "study.css"))
    return Study(
        folder,
        replace(
            design.config,
            arms=tuple(arm.name for arm in design.arms),
            completion_code=design.config.completion_code.strip() or secrets.token_hex(4).upper(),
        ),
        arms=[_frozen_arm(design, folder, arm) for arm in design.arms],
        items=[_frozen_item(design, folder, p) for p in track(design.picks, "Drawing the stimuli")],
        titles={classes[c]: workspace.titles[c] for pick in design.picks for c in pick.candidates},
        style=freeze_stimulus(folder, "".join(sheets)),
        origin={
            "source": workspace.manifest.source,
            "model": workspace.manifest.model.title,
            "workspace_key": workspace.key,
            "created": datetime.now(UTC).isoformat(timespec="seconds"),
        },
        warnings=[*design.warnings(), *design.card_warnings()],
        secret=secrets.token_hex(16),
    )


def _frozen_arm(design: Design, folder: Path, arm: ArmChoice) -> Arm:
    if not arm.spec:
        return Arm(arm.name, arm.title, NO_EXPLANATION, None, None)
    workspace, cards = design.workspace, design.example_cards(arm)
    metrics = workspace.scores.summary(arm.spec).metrics
    example = stimulus_html(workspace, design.example.image, cards, arm.options)
    return Arm(
        arm.name,
        arm.title,
        method=arm.spec.method.name,
        k=arm.spec.k,
        surf={name: metrics[name].mean for name in metrics_of(workspace.images.outputs)},
        options=list(arm.options),
        example=freeze_stimulus(folder, example),
        tour=list(map(list, tour(arm.options))),
    )


def _frozen_item(design: Design, folder: Path, pick: Pick) -> Item:
    workspace, cards = design.workspace, {}
    for arm in design.explained_arms if design.has_cards(pick) else ():
        shown = design.cards(pick, arm)
        html = stimulus_html(workspace, pick.image, shown, arm.options)
        cards[arm.name] = freeze_stimulus(folder, html)
    view = workspace.photos.view(workspace.photos.open(pick.image), size=448)
    photo = freeze_stimulus(folder, image_html(view, "The photo"))
    return replace(design.item(pick), photo=photo, cards=cards)
