"""A zero-shot model's head, made from the classes' titles. The embeddings do not depend on it."""

from dataclasses import replace

from explorer.data.image_set import ImageSet
from explorer.data.labels.class_titles import class_title
from explorer.data.labels.spelling import some
from explorer.errors import UserError
from explorer.models.loading.choice import DEFAULT_PROMPT
from explorer.option_names import option
from explorer.storage.store import Store, make_key
from explorer.storage.tasks import Result
from explorer.workspace.manifest import Backbone, StoredOptions


def with_text_head(
    store: Store, backbone: Backbone, images: ImageSet, labelling: StoredOptions
) -> Backbone:
    """Return the backbone with these classes' head as its own, made unless it is stored."""
    names = list(labelling.candidates or images.classes)
    if len(names) < 2 or not images.outputs.discrete:
        raise UserError(
            "A zero-shot model chooses among names; give two or more with "
            f"{option('--class-names')}."
        )
    titles = [(labelling.titles.get(name) or class_title(name)).lower() for name in names]
    prompts = labelling.prompts or [DEFAULT_PROMPT]

    def make() -> Result:
        from explorer.models.loading.zero_shot import zero_shot_model

        head = zero_shot_model(backbone.architecture).head(titles, prompts)
        return {"weight": head.weight, "bias": head.bias}, {"aliases": [[name] for name in names]}

    note = f"Its head is zero-shot, from the classes' titles in {some(map(repr, prompts))}."
    # Some models lower the prompts' case, so heads made from them as typed are not reused.
    lowered = [prompt.lower() for prompt in prompts if prompt != prompt.lower()]
    key = make_key(names, titles, prompts, *lowered)
    backbone = replace(backbone, names_key=key, has_head=True, notes=[note])
    store.ensure(backbone.head_file, make)
    # SigLIP was trained to say yes or no to each text, and has a bias for it. CLIP has none.
    if not images.outputs.exclusive and not store.read_arrays(backbone.head_file)["bias"].any():
        raise UserError(
            f"{backbone.title} only ranks names against each other, so it would call every "
            f"attribute present; use a SigLIP model, or drop {option('--zero-shot')} to train a "
            "head on your labels."
        )
    return backbone
