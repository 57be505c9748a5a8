"""Format 1's manifest and list of images, as the present types."""

from dataclasses import asdict, dataclass, replace
from typing import Any, Self

from explorer.data.decoding.framing import VIEW_SIZE, Size
from explorer.data.image_set import ImageSet
from explorer.models.training.recipe import PAPER_MODEL, RESNET50
from explorer.setup.shipping import SHIPPED
from explorer.storage.store import make_key
from explorer.workspace.manifest import Manifest, ModelRecord, images_key

EARLIER_MODEL_NOTE = (
    "This is an earlier Caltech-101 model; `surf-explorer build --model "
    f"{PAPER_MODEL}` makes a workspace with the present one."
)
_OWN_HEAD_NOTE = "The model's own head is explained as it is"


@dataclass(frozen=True)
class OldWorkspace:
    """What a workspace of format 1 was of.

    Attributes:
        images: None if their list was lost, or is not the one with the `images_key`.
        first_readers: Its labels, split and pixels came from readers that are gone.
        squeezed: Its backbone got every photo through one 224 px crop, whatever its own size.
    """

    manifest: Manifest
    images: ImageSet | None
    images_key: str
    first_readers: bool
    squeezed: bool

    @classmethod
    def from_json(cls, manifest: dict[str, Any], images: dict[str, Any] | None) -> Self:
        model = _without(manifest["model"], "validation")
        squeezed = bool(model["backbone"]) and "framing" not in model["backbone"]["preprocessing"]
        if model["backbone"]:
            model["backbone"] = _backbone(model["backbone"], squeezed)
        labelling = manifest["labelling"]
        present = manifest | {
            "model": model,
            "settings": _without(manifest["settings"], "seed"),
            "labelling": labelling and _without(labelling, "rules"),
        }
        listed, key = _images(images) if images else None, manifest.get("images_key", "")
        return cls(
            Manifest.from_json(present),
            listed if listed and key in ("", images_key(listed)) else None,
            key,
            first_readers=bool(labelling) and labelling.get("rules", 1) == 1,
            squeezed=squeezed,
        )

    @property
    def trained_here(self) -> bool:
        return not self.manifest.model.note.startswith(_OWN_HEAD_NOTE)

    @property
    def keeps_embeddings(self) -> bool:
        """A live module is not stored, so its embeddings could not be made again."""
        backbone = self.manifest.model.backbone
        return not (backbone and backbone.architecture and self.squeezed)

    def present_model(self) -> ModelRecord:
        """Its record, with new keys if its embeddings are to be made again."""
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
            return replace(model, shipped=False, note=EARLIER_MODEL_NOTE)
        return replace(model, shipped=model.key == Manifest.read(SHIPPED).model.key)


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


def _without(content: dict[str, Any], name: str) -> dict[str, Any]:
    return {key: value for key, value in content.items() if key != name}
