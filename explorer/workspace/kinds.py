"""What results are made from, and the kinds of stored result that several modules share.

Any other kind is declared beside the code that makes it.
"""

from enum import Enum, auto

from explorer.storage.kinds import Kind


class Input(Enum):
    """Something that a result may be made from, and that is not itself a stored result.

    `EmbeddedSet.inputs` has the values of the first five. The maker of a file supplies the others.
    """

    # All that turns a photo into an embedding.
    NETWORK = auto()
    # Every image, with its label and split.
    IMAGES = auto()
    # The head that is explained. It comes with the network, the images and the settings.
    HEAD = auto()
    # Whether the model may answer with outputs that have no images, and with which.
    OTHER_OUTPUTS = auto()
    # The readable names that the user gave to classes.
    TITLES = auto()

    # The few photos that one file is about, and how they are cut.
    PHOTOS = auto()
    FRAMING = auto()
    PHRASES = auto()
    # A file that depends on the method is named "method-key", or with K "method-K-key".
    METHOD = auto()
    K = auto()


# Only the command that was given the model can make these again.
BACKBONE = Kind(
    name="backbone", path="model/backbone-{}.safetensors", needs=(Input.NETWORK,), remade=False
)
OWN_HEAD = Kind(
    name="own-head", path="model/own-head-{}.safetensors", needs=(BACKBONE,), remade=False
)
WEIGHTS = Kind(
    name="weights", path="model/weights-{}.safetensors", needs=(Input.HEAD,), remade=False
)
REMOVED = Kind(
    name="removed",
    path="model/removed-{}.safetensors",
    needs=(Input.HEAD,),
    remade=False,
    made_by_people="the edit of its model",
)
TRAINING = Kind(name="training", path="training/{}.safetensors", needs=(Input.HEAD,))

SHARD = Kind(name="shard", path="embeddings/{}.safetensors", needs=(Input.NETWORK, Input.PHOTOS))
PREDICTIONS = Kind(
    name="predictions",
    path="model/predictions-{}.safetensors",
    needs=(Input.HEAD, Input.OTHER_OUTPUTS),
)
SEGMENTS = Kind(
    name="segments",
    path="segments/{}.safetensors",
    needs=(Input.PHOTOS, Input.FRAMING),
    found_at="segments.task",
)

# The key of these three is `Banks.key`. It must not change, since people's names are kept under it.
PREPARED = Kind(
    name="prepared",
    path="prepared/{}/{}.safetensors",
    needs=(Input.METHOD, Input.HEAD, SHARD, SEGMENTS),
    found_at="banks.prepared",
)
PART = Kind(
    name="part", path="parts/{}/{}.safetensors", needs=(PREPARED, Input.K), found_at="banks.part"
)
BANK = Kind(name="bank", path="banks/{}.safetensors", needs=(PART,), found_at="banks.task")

LAYER_LIST = Kind(name="layer-list", path="layers/list-{}.safetensors", needs=(Input.NETWORK,))
LAYER_CELLS = Kind(
    name="layer-cells", path="layers/cells/{}.safetensors", needs=(Input.NETWORK, Input.PHOTOS)
)
LAYER_SLOPES = Kind(
    name="layer-slopes", path="layers/slopes/{}/{}.safetensors", needs=(Input.HEAD, LAYER_CELLS)
)
LAYER_OUTPUTS = Kind(
    name="layer-outputs", path="layers/outputs/{}/{}.safetensors", needs=(BANK, LAYER_CELLS)
)
DOUBTS = Kind(
    name="doubts",
    path="mistakes/doubts-{}.safetensors",
    needs=(Input.NETWORK, Input.IMAGES),
    revision=2,
)

IMPORT = Kind(
    name="import",
    path="methods/{}.safetensors",
    needs=(Input.HEAD,),
    remade=False,
    made_by_people="imported concepts",
)
GIVEN_LABELS = Kind(
    name="given-labels",
    path="given/{}.csv",
    remade=False,
    made_by_people="labels that came from a data frame",
)
DECISIONS = Kind(
    name="decisions", path="labels/{}.json", remade=False, made_by_people="label decisions"
)
NAMES = Kind(
    name="names",
    path="names/{}.json",
    needs=(BANK,),
    remade=False,
    made_by_people="concept names",
    outlives_bank=True,
)
