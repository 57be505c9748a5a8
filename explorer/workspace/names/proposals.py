"""Names that a model proposes for concepts. They are kept apart from those that people give."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache, lru_cache, partial
from importlib.util import find_spec
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from explorer.arrays import Array, Arrays, compact, unit_rows
from explorer.concepts.bank import Patch
from explorer.concepts.naming import choose_phrases, likeness
from explorer.errors import UserError, install_hint
from explorer.methods.spec import BankSpec
from explorer.storage.cache import cached_arrays
from explorer.storage.kinds import Kind
from explorer.storage.store import make_key
from explorer.storage.tasks import Result, Task, remaining
from explorer.workspace.banks.banks import Banks
from explorer.workspace.embedded_set import EmbeddedSet
from explorer.workspace.kinds import BANK, Input
from explorer.workspace.names.earlier_banks import looks_of, same_concepts, stored_looks
from explorer.workspace.names.vocabulary import Phrase, built_in_phrases, own_phrases
from explorer.workspace.stored_results import bank_stem

if TYPE_CHECKING:
    from explorer.models.helpers.siglip import Siglip

LOOKS = Kind(
    name="looks",
    path="proposals/looks-{}.safetensors",
    needs=(BANK, Input.TITLES),
    revision=2,
    outlives_bank=True,
)
WORDS = Kind(
    name="words", path="proposals/words-{}.safetensors", needs=(Input.PHRASES,), revision=1
)
LOOKS_PART = Kind(
    name="looks-part",
    path="proposals/parts/{}/{}.safetensors",
    needs=(BANK,),
    revision=LOOKS.revision,
)
NAMING_PATCHES = 4
# A patch holds few pixels, so SigLIP sees it at less than the size that it was trained on.
PATCH_PIXELS = 160
_WIDTH = 768
_CONCEPTS_A_STEP = 25
MOST_NAMED = 2000
_SECONDS_A_PATCH, _SECONDS_A_PHRASE = 0.15, 0.1
NEEDS_EXTRA = f"This needs SigLIP, from the transformers extra; {install_hint('transformers')}"


class Proposal(NamedTuple):
    """The best `phrases`, of which the first is shown as a name only if it is `sure`."""

    phrases: Sequence[Phrase]
    sure: bool

    @property
    def name(self) -> str:
        """Return the best phrase if it is sure, and otherwise ""."""
        return self.phrases[0].text if self.sure else ""


@cache
def siglip() -> "Siglip":
    """Return SigLIP, loading it on first use, or refuse if transformers is not installed."""
    if not find_spec("transformers"):
        raise UserError(NEEDS_EXTRA)
    from explorer.models.helpers.siglip import Siglip

    return Siglip()


class Proposals:
    """The names that SigLIP proposes for a workspace's concepts, and the tasks behind them.

    What is stored is how a bank's patches look, so a longer vocabulary needs no new pictures.

    A bank's concepts are taken in one run: every place of its first set, then of the next.
    """

    def __init__(self, embedded: EmbeddedSet, banks: Banks, titles: Sequence[str]) -> None:
        self._titles = titles
        self._embedded, self._banks, self._store = embedded, banks, embedded.store
        self._chosen = lru_cache(8)(self._choose)
        self._looks = lru_cache(8)(self._read_looks)
        self._words = lru_cache(4)(self._read_words)

    def has(self, spec: BankSpec) -> bool:
        """Return whether a bank's patches and the built-in vocabulary are both embedded."""
        return self.task(spec).done and self.words_task(built_in_phrases()).done

    def of_set(self, spec: BankSpec, target: int) -> dict[int, Proposal]:
        """Return the proposals for a class's concepts, by concept, or none until they are made."""
        owner = 0 if spec.method.scope == "shared" else target
        if self.has(spec):
            return self._chosen(self.task(spec).name, self._vocabulary())[owner]
        return self._inherited(spec.stored, owner) if self._embedded.model.record.edits else {}

    def knows(self, text: str) -> bool:
        """Return whether `likeness` can answer for these words without running SigLIP."""
        return any(phrase.text == text for part in self._vocabulary() for phrase in part)

    def likeness(self, spec: BankSpec, text: str) -> Array:
        """Return (B, K) how well each concept's patches fit some words. Below zero is no match."""
        self.task(spec).run()
        looks = self._looks(self.task(spec).name)["looks"]
        words = self._words(built_in_phrases())
        return likeness(looks.reshape(-1, 2, _WIDTH), self._word(text), words).reshape(
            looks.shape[:2]
        )

    def plan(self, spec: BankSpec) -> list[Task]:
        """Return the work that is left before a bank has proposals.

        The bank must be fitted first, since that says how many concepts there are.
        """
        parts = (built_in_phrases(), own_phrases(self._store))
        tasks = [self.words_task(part) for part in parts if part]
        if not (whole := self.task(spec)).done:
            tasks += [*self._parts(spec.stored), whole]
        if (tasks := remaining(tasks)) and not find_spec("transformers"):
            raise UserError(NEEDS_EXTRA)
        return tasks

    def task(self, spec: BankSpec) -> Task:
        """Return the task that stores how the patches of all a bank's concepts look to SigLIP."""

        def join() -> Result:
            parts = [part.arrays()["looks"] for part in self._parts(spec.stored)]
            looks = np.zeros((*self._banks.get(spec).vectors.shape[:2], 2, _WIDTH), np.float16)
            looks[*np.transpose(self._places(spec.stored))] = np.concatenate(parts)
            return {"looks": looks, **self._origins(spec.stored)}, {}

        name = LOOKS.file(self._label(LOOKS, self._banks.stem(spec)))
        seconds = len(self._titles) * _SECONDS_A_PHRASE
        return Task(self._store, name, "Proposing names", seconds, join)

    def words_task(self, phrases: Sequence[Phrase]) -> Task:
        """Return the task that stores these phrases' (n, E) embeddings."""
        texts = [phrase.text for phrase in phrases]
        name, seconds = WORDS.key({Input.PHRASES: texts}), len(texts) * _SECONDS_A_PHRASE

        def embed() -> Result:
            return {"words": compact(embed_words(texts))}, {}

        return Task(self._store, WORDS.file(name), "Reading the vocabulary", seconds, embed)

    def embed_patches(self, patches: Sequence[Patch]) -> Array:
        """Return the (n, E) unit embeddings of patches, which banks share through the cache."""
        photos = self._embedded.photos

        def embed() -> Arrays:
            pixels = np.array([photos.patch(patch, PATCH_PIXELS) for patch in patches])
            return {"patches": unit_rows(siglip().embed_pictures(pixels))}

        if not patches:
            return np.empty((0, _WIDTH), np.float32)
        shown = photos.key(patch.image for patch in patches), [patch[1:] for patch in patches]
        key = make_key("looks", WORDS.revision, shown, repr(photos.preprocessing.framing))
        return cached_arrays(key, embed)["patches"]

    def _label(self, kind: Kind, stem: str) -> str:
        """The bank's stem stands in full, so that an edited model can find the earlier bank."""
        return f"{stem}-{kind.key(self._embedded.inputs | {BANK: None})}"

    def _places(self, spec: BankSpec) -> list[tuple[int, ...]]:
        """The set and place of each concept, or of a large dictionary's most used ones."""
        bank = self._banks.get(spec)
        if not bank.shared:
            return list(np.ndindex(bank.vectors.shape[:2]))
        most_used = np.argsort(-bank.usage.max(axis=0), kind="stable")[:MOST_NAMED]
        return [(0, place) for place in sorted(most_used.tolist())]

    def _parts(self, spec: BankSpec) -> list[Task]:
        places = self._places(spec)
        return [
            Task(
                self._store,
                LOOKS_PART.file(self._label(LOOKS_PART, self._banks.stem(spec)), start),
                "Looking at patches",
                len(places[start:][:_CONCEPTS_A_STEP]) * NAMING_PATCHES * _SECONDS_A_PATCH,
                partial(self._look, spec, places[start:][:_CONCEPTS_A_STEP]),
            )
            for start in range(0, len(places), _CONCEPTS_A_STEP)
        ]

    def _look(self, spec: BankSpec, places: Sequence[tuple[int, ...]]) -> Result:
        looks = np.zeros((len(places), 2, _WIDTH), np.float32)
        for row, (owner, place) in enumerate(places):
            seen = self.embed_patches(self._banks.examples(spec, owner, place)[:NAMING_PATCHES])
            looks[row] = seen[::2].sum(axis=0), seen[1::2].sum(axis=0)
        return {"looks": compact(looks)}, {}

    def _origins(self, spec: BankSpec) -> Arrays:
        """The embedded titles of classes, after a row of zeros, and the row of each patch."""
        images, rows = self._embedded.images, dict[int, int]()
        classes = np.zeros((*self._banks.get(spec).vectors.shape[:2], NAMING_PATCHES), np.int32)
        for owner, place in self._places(spec) if images.has_true_classes else []:
            for n, patch in enumerate(self._banks.examples(spec, owner, place)[:NAMING_PATCHES]):
                classes[owner, place, n] = rows.setdefault(
                    images.labels[patch.image], len(rows) + 1
                )
        words = [np.zeros(_WIDTH), *(self._word(self._titles[each].lower()) for each in rows)]
        return {"patch_classes": classes, "class_words": compact(np.array(words))}

    def _vocabulary(self) -> tuple[tuple[Phrase, ...], ...]:
        """The parts that have been embedded. `plan` says what is wrong with the user's file."""
        with suppress(UserError):
            if (own := own_phrases(self._store)) and self.words_task(own).done:
                return built_in_phrases(), own
        return (built_in_phrases(),)

    def _word(self, text: str) -> Array:
        for part in self._vocabulary():
            if text in (texts := [phrase.text for phrase in part]):
                return self._words(part)[texts.index(text)]
        key = make_key("word", WORDS.revision, text)
        return cached_arrays(key, lambda: {"word": embed_words([text])[0]})["word"]

    def _inherited(self, spec: BankSpec, owner: int) -> dict[int, Proposal]:
        """Those of the model that this one was edited from, for concepts that are still here."""
        files = self._store.names(LOOKS.file(self._label(LOOKS, f"{spec.method.name}-{spec.k}-*")))
        if not files or spec.variant or not self._banks.has(spec, [owner]):
            return {}
        before = stored_looks(self._store, bank_stem(LOOKS, files[0]))
        if owner not in before:
            return {}
        bank, proposals = self._banks.get(spec, [owner]), self._chosen(files[0], self._vocabulary())
        matches = same_concepts(before[owner], looks_of(bank)[bank.set_of(owner)], proposals[owner])
        return {matches[old]: each for old, each in proposals[owner].items() if old in matches}

    def _read_looks(self, file: str) -> Arrays:
        self._store.discard_if_damaged(file)
        stored = self._store.read_arrays(file)
        return stored | {name: stored[name].astype(np.float32) for name in ("looks", "class_words")}

    def _read_words(self, phrases: tuple[Phrase, ...]) -> Array:
        return self.words_task(phrases).arrays()["words"].astype(np.float32)

    def _choose(
        self, file: str, vocabulary: tuple[tuple[Phrase, ...], ...]
    ) -> list[dict[int, Proposal]]:
        stored, phrases = self._looks(file), [phrase for part in vocabulary for phrase in part]
        looks = stored["looks"]
        words = np.concatenate([self._words(part) for part in vocabulary])
        seen = np.argwhere(looks.any(axis=(2, 3)))
        origins = stored["class_words"][stored["patch_classes"][*seen.T]]
        best, sure = choose_phrases(looks[*seen.T], words, origins)
        sets: list[dict[int, Proposal]] = [{} for _ in looks]
        for row, (owner, place) in enumerate(seen.tolist()):
            sets[owner][place] = Proposal([phrases[n] for n in best[row]], bool(sure[row]))
        return sets


def embed_words(texts: Sequence[str]) -> Array:
    """Return the (n, E) unit embeddings of texts, each in the sentence SigLIP's authors use."""
    return unit_rows(siglip().embed_texts([f"this is a photo of {text}." for text in texts]))
