"""Readable names for classes, and finding a class by either of its names."""

import csv
import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from operator import itemgetter
from pathlib import Path

from explorer.data.labels.spelling import label_key
from explorer.data.labels.table_files import table_texts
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


_WORDNET_ID = re.compile(r"n\d{8}")


def read_titles(path: Path) -> dict[str, str]:
    """Return the titles in a JSON mapping, or in a table of a class and its title."""
    text = "\n".join(table_texts(path).values())
    if path.suffix.lower() == ".json":
        try:
            return {str(name): str(title) for name, title in json.loads(text).items()}
        except (AttributeError, RecursionError, ValueError) as error:
            raise UserError(
                f"{path} does not map classes to titles; give a table of two columns."
            ) from error
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    if lines and all(re.match(r"n\d{8} ", line) for line in lines):
        return {line[:9]: line[10:].partition(",")[0] for line in lines}
    separator = max("\t;,| ", key=lambda each: sum(each in line for line in lines))
    cells = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    joined = " ".join if separator == " " else itemgetter(0)
    try:
        titles = {row[0].strip(): joined(row[1:]).strip() for row in cells if len(row) > 1}
    except csv.Error as error:
        raise UserError(f"{path} is not a table ({error}); save it as CSV.") from error
    if not titles:
        raise UserError(f"{path} has no titles; give each row a class and its readable name.")
    return titles


def titles_for(classes: Sequence[str], given: Mapping[str, str]) -> dict[str, str]:
    """Return a title for each class that is `given` one or is a WordNet ID, no two alike."""
    by_key = {label_key(name): title for name, title in given.items() if title}
    titles = {name: by_key[label_key(name)] for name in classes if label_key(name) in by_key}
    if ids := [name for name in classes if name not in titles and _WORDNET_ID.fullmatch(name)]:
        from timm.data import ImageNetInfo

        lemmas = ImageNetInfo("imagenet-22k").label_descriptions(as_dict=True)
        lemmas |= ImageNetInfo().label_descriptions(as_dict=True)  # type: ignore[arg-type,operator]
        titles |= {
            name: class_title(lemmas[name].partition(",")[0]) for name in ids if name in lemmas
        }  # type: ignore[call-overload]
    counts = Counter(titles.values())
    return {
        name: title if counts[title] == 1 else f"{title} ({name})" for name, title in titles.items()
    }
