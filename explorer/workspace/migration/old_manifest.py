"""An earlier format's manifest and list of images, as the present types."""

import re
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

from explorer.data.decoding.framing import VIEW_SIZE, Size
from explorer.data.image_set import ImageSet
from explorer.models.training.recipe import PAPER_MODEL, RESNET50
from explorer.storage.store import make_key
from explorer.workspace.building.shipping import SHIPPED
from explorer.workspace.manifest import (
    MAYBE_TRAINED_ON,
    UNSCORED,
    Caveat,
    Manifest,
    ModelRecord,
    images_key,
)

EARLIER_MODEL_NOTE = (
    "This is an earlier Caltech-101 model; `surf-explorer build --model "
    f"{PAPER_MODEL}` makes a workspace with the present one."
)
_OWN_HEAD = re.compile(r"The model's own head is explained as it is[^.]*\.")
_EDITED = re.compile(r"Its head was edited: .*?, and it was refitted\.", re.DOTALL)
_LEAK = re.compile(
    r"Held-out images that are (copies of training images: .* may be too good\.|not scored, .*)",
    re.DOTALL,
)


@dataclass(frozen=True)
class OldWorkspace:
    """What a workspace of an earlier format was of.

    Attributes:
        version: Its format, 1 or 2.
        images: None if their list was lost, or is not the one with the `images_key`.
        first_readers: Its labels, split and pixels came from readers that are gone.
        squeezed: Its backbone got every photo through one 224 px crop, whatever its own size.
        keeps_split: Its head was trained on photos that a fresh split would hold out.
    """

    version: int
    manifest: Manifest
    images: ImageSet | None
    images_key: str
    first_readers: bool
    squeezed: bool
    keeps_split: bool

    @classmethod
    def from_json(
        cls, manifest: dict[str, Any], images: dict[str, Any] | None, version: int = 1
    ) -> Self:
        """Read the contents of its `workspace.json` and `images.json`."""
        model = _with_note_as_data(_without(manifest["model"], "validation"))
        squeezed = bool(model["backbone"]) and "framing" not in model["backbone"]["preprocessing"]
        if model["backbone"] and version == 1:
            model["backbone"] = _backbone(model["backbone"], squeezed)
        labelling = manifest["labelling"]
        if labelling and model["backbone"] and _replaced_own(model):
            labelling = labelling | {"head": labelling.get("head") or "new"}
        if labelling and not labelling.get("asks", True):
            labelling = labelling | plain_reading(labelling["table"], labelling["group"])
        present = manifest | {
            "model": model,
            "settings": _without(manifest["settings"], "seed"),
            "labelling": labelling and _without(labelling, "rules", "asks", "never_held_out"),
        }
        listed, key = _images(images) if images else None, manifest.get("images_key", "")
        if listed and asdict(MAYBE_TRAINED_ON) in model["caveats"]:
            listed = replace(listed, split_here=[True] * len(listed.names))
        return cls(
            version,
            Manifest.from_json(present),
            listed if listed and key in ("", images_key(listed)) else None,
            key,
            first_readers=version == 1 and bool(labelling) and labelling.get("rules", 1) == 1,
            squeezed=squeezed,
            keeps_split=bool(labelling and labelling.get("never_held_out")),
        )

    @property
    def trained_here(self) -> bool:
        """Return whether its head was trained in the workspace, and is not the model's own."""
        return self.manifest.model.head_origin != "own"

    @property
    def keeps_embeddings(self) -> bool:
        """Return whether its embeddings stay: they are right, or could not be made again."""
        backbone = self.manifest.model.backbone
        return not (backbone and backbone.architecture and self.squeezed)

    def present_model(self) -> ModelRecord:
        """Return its model's record, with new keys if its embeddings are to be made again."""
        model = self.manifest.model
        if model.backbone and not self.keeps_embeddings:
            key = make_key(model.backbone.key, model.preprocessing.identity)
            embedded_by = make_key(model.embedded_by or model.key, key) if model.recipe else ""
            return replace(
                model, backbone=replace(model.backbone, key=key), embedded_by=embedded_by
            )
        if self.manifest.source != "caltech101" or not model.as_built_in:
            return model
        if model.base == RESNET50 and not model.variant:
            return replace(model, shipped=False, description=EARLIER_MODEL_NOTE)
        return replace(model, shipped=model.key == Manifest.read(SHIPPED).model.key)


def plain_reading(table: str, group: str) -> dict[str, Any]:
    """Return the options under which data reads as it did before a build asked about it."""
    return {"labels": "" if table else "folders", "group": group or "none"}


def _with_note_as_data(model: dict[str, Any]) -> dict[str, Any]:
    """Take apart the one paragraph that held a head's origin, its edits and its caveats."""
    backbone, note = model["backbone"], model.get("note", "")
    if not backbone:
        origin = "built-in"
    elif model["recipe"]:
        origin = "finetuned"
    elif model.get("edits"):
        origin = "new" if "a new head was trained" in note else "own"
    else:
        origin = "own" if _OWN_HEAD.match(note) else "new"

    note = note.removesuffix(" ".join(backbone.get("notes", ())) if backbone else "")
    note, maybe_trained_on, rest = note.partition(MAYBE_TRAINED_ON.text)
    caveats = [MAYBE_TRAINED_ON] if maybe_trained_on else []
    if leak := _LEAK.search(note):
        caveats.insert(0, Caveat(UNSCORED, leak[0].strip()))
    for made_from_data in (_LEAK, _EDITED, _OWN_HEAD):
        note = made_from_data.sub("", note)
    return _without(model, "note") | {
        "head_origin": origin,
        "description": f"{note.strip()} {rest.strip()}".strip(),
        "caveats": list(map(asdict, caveats)),
    }


def _replaced_own(model: dict[str, Any]) -> bool:
    """Whether a user's own head was replaced unasked, which a build would now ask about."""
    is_users = model["backbone"]["copied"] or not model["backbone"]["architecture"]
    is_new = model["head_origin"] == "new" or "the head is new" in model["description"]
    return is_users and is_new


def _backbone(content: dict[str, Any], squeezed: bool) -> dict[str, Any]:
    stored = content["preprocessing"]
    if not squeezed:
        framing = _without(stored["framing"], "shrinks_first")
        return content | {"preprocessing": _without(stored, "second_size") | {"framing": framing}}

    from explorer.models.loading.architectures import RESCALE_INPUT, TORCHVISION
    from explorer.models.loading.own_preprocessing import default_preprocessing

    architecture, side = content["architecture"], stored["size"]
    # torchvision's models were given 224 px unless the user chose, whatever they are meant for.
    is_default = side == VIEW_SIZE and architecture.startswith(TORCHVISION)
    own = default_preprocessing(architecture, size=None if is_default else Size(side, side))
    preprocessing = replace(
        own,
        mean=tuple(stored["mean"]),
        std=tuple(stored["std"]),
        origin=f"size, mean and std as stored, the rest {own.origin}",
    )
    rescales = content["copied"] and architecture in RESCALE_INPUT
    options = {"transform_input": True} if rescales else {}
    return content | {"preprocessing": asdict(preprocessing), "options": options}


def _images(content: dict[str, Any]) -> ImageSet:
    decoding = _without(content.get("decoded_by", {}), "first_rules")
    if decoding.get("profiles") == "none":
        decoding["profiles"] = "cmyk"
    return replace(ImageSet(**content), decoded_by=decoding)


def _without(content: dict[str, Any], *names: str) -> dict[str, Any]:
    return {key: value for key, value in content.items() if key not in names}
