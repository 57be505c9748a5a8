"""Readable names for classes, and finding a class by either of its names."""

from collections.abc import Sequence
from difflib import get_close_matches

from explorer.errors import UserError

# Caltech-101 folders whose names are plural, misspelt or abbreviated.
_CALTECH_TITLES = {
    "airplanes": "Airplane",
    "binocular": "Binoculars",
    "car_side": "Car (side)",
    "Faces": "Face",
    "Faces_easy": "Face (close-up)",
    "headphone": "Headphones",
    "Leopards": "Leopard",
    "Motorbikes": "Motorbike",
    "sea_horse": "Seahorse",
    "water_lilly": "Water lily",
}


def class_title(folder: str) -> str:
    """Return a readable name for a class, such as "Sea lion" for "sea_lion"."""
    if len(folder) == 1:
        return folder
    words = folder.replace("_", " ")
    return _CALTECH_TITLES.get(folder, words[:1].upper() + words[1:])


def find_class(classes: Sequence[str], name: str, titles: Sequence[str] = ()) -> int:
    """Return the index of the class with this folder name or title, in any letter case."""
    known = {class_title(folder).casefold(): index for index, folder in enumerate(classes)}
    known |= {title.casefold(): index for index, title in enumerate(titles)}
    known |= {folder.casefold(): index for index, folder in enumerate(classes)}
    if name in classes:
        return classes.index(name)
    wanted = name.strip().casefold()
    if wanted not in known:
        (nearest,) = get_close_matches(wanted, known, n=1, cutoff=0)
        raise UserError(f"There is no class {name!r}; the nearest is {classes[known[nearest]]!r}.")
    return known[wanted]
