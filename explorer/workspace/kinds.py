"""Every kind of result that a workspace stores, each after those that it is made from."""

from explorer.storage.kinds import Kind, register

# Only the command that was given the model can make these again.
WEIGHTS = register(Kind(name="weights", path="model/weights-{}.safetensors", remade=False))
BACKBONE = register(Kind(name="backbone", path="model/backbone-{}.safetensors", remade=False))
OWN_HEAD = register(Kind(name="own-head", path="model/own-head-{}.safetensors", remade=False))
REMOVED = register(Kind(name="removed", path="model/removed-{}.safetensors", remade=False))

TRAINING = register(Kind(name="training", path="training/{}.safetensors"))
SHARD = register(Kind(name="shard", path="embeddings/{}.safetensors"))
VIEW = register(Kind(name="view", path="views/{}.safetensors"))
SIZES = register(Kind(name="sizes", path="checks/sizes-{}.safetensors"))
PREDICTIONS = register(Kind(name="predictions", path="model/predictions-{}.safetensors"))
SEGMENTS = register(Kind(name="segments", path="segments/{}.safetensors", found_at="segments.task"))
PREPARED = register(
    Kind(name="prepared", path="prepared/{}/{}.safetensors", found_at="banks.prepared")
)
PART = register(Kind(name="part", path="parts/{}/{}.safetensors", found_at="banks.part"))
BANK = register(Kind(name="bank", path="banks/{}.safetensors", found_at="banks.task"))
SCORES = register(Kind(name="scores", path="scores/{}.safetensors", found_at="scores.task"))
JUDGED_CROPS = register(Kind(name="judged-crops", path="checks/crops-{}.safetensors"))
PICTURE_MATCH = register(Kind(name="picture-match", path="checks/match-{}.safetensors"))
STABILITY = register(Kind(name="stability", path="checks/stability-{}.safetensors"))
PICTURED = register(Kind(name="pictured", path="checks/pictured-{}.safetensors"))
SANITY = register(Kind(name="sanity", path="checks/sanity-{}.safetensors"))
PAPER_CHECKS = register(Kind(name="paper-checks", path="checks/paper-{}.safetensors"))
AMOUNTS = register(Kind(name="amounts", path="atlas/amounts-{}.safetensors"))
MAP = register(Kind(name="map", path="atlas/map-{}.safetensors"))
LAYER_LIST = register(Kind(name="layer-list", path="layers/list-{}.safetensors"))
LAYER_CELLS = register(Kind(name="layer-cells", path="layers/cells/{}.safetensors"))
LAYER_SLOPES = register(Kind(name="layer-slopes", path="layers/slopes/{}/{}.safetensors"))
LAYER_OUTPUTS = register(Kind(name="layer-outputs", path="layers/outputs/{}/{}.safetensors"))
AMOUNT_TABLE = register(Kind(name="amount-table", path="atlas/table-{}.safetensors"))
WORDS = register(Kind(name="words", path="proposals/words-{}.safetensors"))
LOOKS_PART = register(Kind(name="looks-part", path="proposals/parts/{}/{}.safetensors"))
LOOKS = register(Kind(name="looks", path="proposals/looks-{}.safetensors"))
MISTAKES = register(Kind(name="mistakes", path="mistakes/concepts-{}.safetensors"))
DOUBTS = register(Kind(name="doubts", path="mistakes/doubts-{}.safetensors"))
BACKGROUND = register(Kind(name="background", path="atlas/background-{}.safetensors"))
COLOURS = register(Kind(name="colours", path="colours/{}/{}/{}.safetensors"))

# What people gave, which nothing can make again.
IMPORT = register(Kind(name="import", path="methods/{}.safetensors", remade=False))
DECISIONS = register(Kind(name="decisions", path="labels/{}.json", remade=False))
NAMES = register(Kind(name="names", path="names/{}.json", remade=False))

# Those whose files are named "method-K-key", and those named "method-key".
OF_A_BANK = (
    *(PART, BANK, SCORES, PICTURE_MATCH, STABILITY, PICTURED),
    *(AMOUNTS, AMOUNT_TABLE, MAP, LOOKS_PART, LOOKS, MISTAKES, BACKGROUND),
)
OF_A_METHOD = (PREPARED, COLOURS)
