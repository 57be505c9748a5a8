"""Picture match: whether a concept's patches tell on which images of a class it gets a bar."""

from collections.abc import Callable, Sequence
from functools import cache, cached_property, lru_cache, partial
from importlib.util import find_spec
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np

from explorer.arrays import Array, Arrays, compact, unit_rows
from explorer.concepts.bank import Patch
from explorer.concepts.patches import PATCH_SIDE
from explorer.data.decoding.framing import VIEW_SIZE
from explorer.errors import UserError, install_hint
from explorer.measures.intervals import Estimate, bootstrap_mean
from explorer.methods.spec import BankSpec
from explorer.storage.cache import cached_arrays
from explorer.storage.kinds import Kind
from explorer.storage.store import make_key
from explorer.storage.tasks import Result, Task, remaining
from explorer.workspace.banks.banks import Banks
from explorer.workspace.embedded_set import EmbeddedSet
from explorer.workspace.kinds import BANK, Input
from explorer.workspace.stored_results import bank_result
from explorer.workspace.workspace import Workspace

if TYPE_CHECKING:
    from explorer.models.helpers.dinov2 import Dinov2

PATCHES_A_CONCEPT = 4
_STRONGEST = 4
JUDGED_CROPS = Kind(
    name="judged-crops",
    path="checks/crops-{}.safetensors",
    needs=(Input.PHOTOS, Input.FRAMING),
    revision=1,
)
PICTURE_MATCH = Kind(
    name="picture-match",
    path="checks/match-{}.safetensors",
    needs=(BANK,),
    revision=JUDGED_CROPS.revision,
)
_CLASSES, _IMAGES, _FEWEST_IMAGES = 20, 280, 6
_STARTS = np.linspace(0, VIEW_SIZE - PATCH_SIDE, 4).astype(int).tolist()
_SECONDS_A_PATCH = 0.02


def guesses(crops: Array, patches: Array) -> Array:
    """Return (N,) how much each image looks like a concept: its four highest cosines' mean.

    The cosines are between a judge's unit embeddings of (N, P, E) crops of the images, and of the
    (n, E) patches.
    """
    cosines = (crops @ patches.T).reshape(len(crops), -1)
    return np.sort(cosines, axis=1)[:, -_STRONGEST:].mean(axis=1)


def picture_match(guessed: Array, scores: Array, weights: Array) -> float | None:
    """Return Pearson's r of each concept's score with its own guess, less with the others'.

    The (N, K) guesses and scores are of one class's images. The result is a mean by the (K,)
    weights, and None with under two concepts whose scores vary.
    """
    varies = np.ptp(scores, axis=0) > 0
    if varies.sum() < 2 or not weights[varies].any():
        return None
    guessed, scores = (
        unit_rows((each - each.mean(axis=0)).T[varies]) for each in (guessed, scores)
    )
    correlations = scores @ guessed.T
    own = np.diag(correlations)
    others = (correlations.sum(axis=1) - own) / (len(own) - 1)
    return float(np.average(own - others, weights=weights[varies]))


@cache
def dinov2() -> "Dinov2":
    """Return DINOv2, loading it on first use."""
    from explorer.models.helpers.dinov2 import Dinov2

    return Dinov2()


class PictureMatch:
    """The picture match of each of a workspace's banks, and the tasks that measure it."""

    def __init__(self, embedded: EmbeddedSet, banks: Banks) -> None:
        self._embedded, self._banks = embedded, banks

    def stored(self, spec: BankSpec) -> Estimate | None:
        """Return a bank's picture match, or None if it is unmeasured or undefined."""
        found = (task := self.task(spec)).done and task.details()["picture_match"]
        return Estimate(*found) if found else None

    def plan(self, spec: BankSpec) -> list[Task]:
        """Return the work that is left to measure it. Below K = 2 there is none."""
        if spec.k < 2 or (task := self.task(spec)).done:
            return []
        if not find_spec("transformers"):
            raise UserError(
                "Picture match needs DINOv2, from the transformers extra; "
                + install_hint("transformers")
            )
        embedding = self._embedded.embeddings.tasks(chain(*self.images.values()))
        return remaining(
            [*self._banks.plan(spec), *embedding, *map(self._crops, self.images), task]
        )

    def task(self, spec: BankSpec) -> Task:
        """Return the task that stores a bank's mean picture match over classes."""

        def measure() -> Result:
            values = self.by_class(spec, partial(self._banks.patches, spec))
            return {}, {"picture_match": bootstrap_mean(values) if len(values) else None}

        seconds = 5 + _CLASSES * spec.k * PATCHES_A_CONCEPT * _SECONDS_A_PATCH
        return Task(
            self._embedded.store,
            bank_result(PICTURE_MATCH, self._embedded, self._banks, spec),
            "Comparing patches with scores",
            seconds,
            measure,
        )

    @cached_property
    def images(self) -> dict[int, Array]:
        """Return held-out images of up to twenty classes, spread over those that have most."""
        classes = range(len(self._embedded.images.classes))
        offered = {each: self._embedded.predictions.held_out_examples(each) for each in classes}
        ample = [each for each in classes if len(offered[each]) >= _IMAGES // _CLASSES]
        usable = (
            ample
            if len(ample) >= _CLASSES
            else [c for c in classes if len(offered[c]) >= _FEWEST_IMAGES]
        )
        chosen = [
            usable[n]
            for n in np.linspace(0, len(usable) - 1, min(_CLASSES, len(usable))).astype(int)
        ]
        return {each: offered[each][: min(30, _IMAGES // len(chosen))] for each in chosen}

    def by_class(self, spec: BankSpec, patches_of: Callable[[int, int], list[Patch]]) -> Array:
        """Return the picture match of each class that has one.

        `patches_of` takes a class and a concept.
        """
        bank, values = self._banks.get(spec), []
        for target, images in self.images.items():
            pooled = self._embedded.embeddings.pooled(images)
            scores = bank.set_scores(
                pooled, bank.set_of(target), self._banks.presence(spec, images)
            )
            sizes = np.abs(scores * bank.importances[bank.row(target)]).mean(axis=0)
            leading = [c for c in np.argsort(-sizes, kind="stable")[: spec.k].tolist() if sizes[c]]
            shown = {
                c: found for c in leading if (found := patches_of(target, c)[:PATCHES_A_CONCEPT])
            }
            if len(shown) > 1:
                crops = self._crops(target).arrays()["crops"].astype(np.float32)
                guessed = np.column_stack(
                    [guesses(crops, self._embed(each)) for each in shown.values()]
                )
                values.append(picture_match(guessed, scores[:, list(shown)], sizes[list(shown)]))
        return np.array([value for value in values if value is not None])

    def _crops(self, target: int) -> Task:
        """Makes the (N, 16, E) embeddings of overlapping crops of the class's images."""
        images = self.images[target].tolist()

        def make() -> Result:
            boxes = [(left, top, PATCH_SIDE) for top in _STARTS for left in _STARTS]
            crops = [self._embed([Patch(image, *box) for box in boxes]) for image in images]
            return {"crops": compact(np.array(crops))}, {}

        photos = self._embedded.photos
        region = photos.preprocessing.framing.region
        key = JUDGED_CROPS.key({Input.PHOTOS: photos.key(images), Input.FRAMING: region})
        seconds = len(images) * len(_STARTS) ** 2 * _SECONDS_A_PATCH
        return Task(self._embedded.store, JUDGED_CROPS.file(key), "Looking at crops", seconds, make)

    def _embed(self, patches: Sequence[Patch]) -> Array:
        """(n, E) unit vectors, by DINOv2."""
        photos = self._embedded.photos

        def embed() -> Arrays:
            from explorer.models.helpers.dinov2 import INPUT_SIZE

            pixels = np.array([photos.patch(patch, INPUT_SIZE) for patch in patches])
            return {"patches": unit_rows(dinov2().embed(pixels))}

        shown = photos.key(patch.image for patch in patches), [patch[1:] for patch in patches]
        key = make_key("judged", JUDGED_CROPS.revision, shown, photos.preprocessing.framing.region)
        return cached_arrays(key, embed)["patches"]


@lru_cache(maxsize=4)
def picture_match_of(workspace: Workspace) -> PictureMatch:
    """Return a workspace's picture matches, as the same object each time."""
    return PictureMatch(workspace, workspace.banks)
