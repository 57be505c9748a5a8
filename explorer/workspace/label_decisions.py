"""What people decided about doubtful labels."""

from collections import Counter, defaultdict
from collections.abc import Collection

from explorer.data.image_set import ImageSet, file_part
from explorer.storage.store import Store
from explorer.workspace import kinds

_FILE = kinds.DECISIONS.file("decisions")


def read_decisions(store: Store, images: ImageSet) -> dict[int, str]:
    """Return the class that was settled on, by image number."""
    stored = _stored(store)
    files = map(file_part, images.digests) if stored else ()
    return {n: stored[file]["class"] for n, file in enumerate(files) if file in stored}


def write_decision(store: Store, images: ImageSet, image: int, target: int | None) -> None:
    """Settle on a class for an image, or with None take the decision back.

    It is kept under the photo's hash, so it outlasts renaming the photo and building again.
    """
    file = file_part(images.digests[image])
    with store.holding(_FILE):
        decisions = {each: made for each, made in _stored(store).items() if each != file}
        if target is not None:
            decisions[file] = {"image": images.names[image], "class": images.classes[target]}
        store.write_json(_FILE, {"decisions": decisions})


def follow_renamed_classes(store: Store, before: ImageSet, after: ImageSet) -> None:
    """Give each decision the name that its class has in `after`."""
    if not (store.has(_FILE) and before.has_true_classes and after.has_true_classes):
        return
    if before.contents == after.contents:
        return
    with store.holding(_FILE):
        decisions = _stored(store)
        renamed = _renamed_classes(before, after, decisions)
        followed = {
            file: made | {"class": renamed.get(made["class"], made["class"])}
            for file, made in decisions.items()
        }
        if followed != decisions:
            store.write_json(_FILE, {"decisions": followed})


def _renamed_classes(before: ImageSet, after: ImageSet, decided: Collection[str]) -> dict[str, str]:
    """Return the new name of each class whose photos all have one, or most if the old is gone.

    Photos with a decision have no say while their class remains: theirs is a correction.
    """
    went_to: dict[str, Counter[str]] = defaultdict(Counter)
    for image, file in enumerate(map(file_part, before.digests)):
        old = before.classes[before.labels[image]]
        is_witness = file not in decided or old not in after.classes
        if is_witness and (now := after.find_file(file)) is not None:
            went_to[old][after.classes[after.labels[now]]] += 1
    return {
        old: names.most_common(1)[0][0]
        for old, names in went_to.items()
        if len(names) == 1 or old not in after.classes
    }


def _stored(store: Store) -> dict[str, dict[str, str]]:
    """A damaged file is an error, since writing over it would lose what it holds."""
    return store.read_json(_FILE)["decisions"] if store.has(_FILE) else {}
