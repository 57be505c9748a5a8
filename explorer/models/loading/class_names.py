"""Reading the names of a model's outputs, as people keep them."""

import csv
import json
import os
import re
from ast import literal_eval
from collections.abc import Mapping, Set
from numbers import Integral
from pathlib import Path
from typing import Any

from explorer.data.labels.listing import is_image_name
from explorer.errors import UserError
from explorer.option_names import option
from explorer.paths import expanded

_MAX_BYTES = 2**22
_ASSIGNMENT = re.compile(r"^\w+\s*=\s*(?=[{\[])")
_HEADER = re.compile(
    r"(?:(?:id|index|idx|class[ _]?id|#)?[\s,;|]+)?(?:class|label|category)?[ _]?(?:name)?s?", re.I
)


def read_class_names(text: str) -> list[str]:
    """Read names that are separated by commas, or in a text file with one on each line, or in a
    JSON file."""
    path = expanded(text)
    # Path.is_file raises on a long list of names.
    is_file = os.path.isfile(path) or text.lower().endswith(".txt")  # noqa: PTH113
    if text.lstrip().startswith("{") and not is_file:
        return _from_literal(text.strip(), Path(option("--class-names")))
    if "," in text and not is_file:
        return _on_one_line(text)
    if is_image_name(path.name):
        raise UserError(f"{path} is a photo; give the class names, or a text file that lists them.")
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise UserError(f"{path} is over 4 MB, so it is not a list of names; check the path.")
        content = path.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        raise UserError(f"{path} is not UTF-8 text; save it as UTF-8.") from error
    except OSError as error:
        if not path.suffix and len(path.parts) == 1:
            return [text.strip()]
        raise UserError(f"Cannot read {path} ({error.strerror}); check the path.") from error
    content = _ASSIGNMENT.sub("", content.strip())
    is_literal = path.suffix.lower() == ".json" or content.startswith("{")
    names = _from_literal(content, path) if is_literal else _from_lines(content)
    if not names:
        raise UserError(f"{path} is empty; write the name of one output on each line.")
    return names


def _on_one_line(text: str) -> list[str]:
    cells = next(csv.reader([text.strip("[] ,").replace("\n", " ")], skipinitialspace=True))
    return [_unquoted(cell.strip()) for cell in cells]


def _from_lines(content: str) -> list[str]:
    lines = [line.strip().rstrip(",;").strip() for line in content.splitlines()]
    lines = [line for line in lines if line]
    if len(lines) == 1 or (content.startswith("[") and content.endswith("]")):
        return _on_one_line(", ".join(filter(lambda line: line not in "[]", lines)))
    # Above plain names, "label" could be a class; above numbered ones, it is a header.
    if lines and _HEADER.fullmatch(lines[0]) and all(line[0].isdecimal() for line in lines[1:]):
        lines = lines[1:]
    return list(map(_unquoted, lines))


def _unquoted(name: str) -> str:
    return re.sub(r"""^(["'])(.+)\1$""", r"\2", name)


def in_output_order(names: Any, source: str) -> list[str]:
    """Return the names in a list, or in a mapping between names and outputs' numbers, in the order
    of the outputs."""
    try:
        if isinstance(names, Mapping):
            names = names.get("id2label", names)
            if all(isinstance(number, Integral) for number in names.values()):
                numbered = {int(number): name for name, number in names.items()}
            else:
                numbered = {int(number): name for number, name in names.items()}
            first = 0 if 0 in numbered else 1
            names = [numbered[first + place] for place in range(len(names))]
        if isinstance(names, str | Set):
            raise TypeError(names)
        listed = [] if names is None else names
        return [" ".join(n) if isinstance(n, list | tuple) else str(n) for n in listed]
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise UserError(
            f"{source} gives neither a list of class names nor a mapping that numbers them in "
            "full; list the names in the order of the outputs."
        ) from error


def _from_literal(content: str, path: Path) -> list[str]:
    """JSON, or a dictionary as Python prints it."""
    try:
        parsed = json.loads(content) if path.suffix.lower() == ".json" else literal_eval(content)
    except (MemoryError, RecursionError, SyntaxError, TypeError, ValueError) as error:
        raise UserError(
            f"{path} cannot be read as a list or a dictionary; write one name on each line of a "
            ".txt file."
        ) from error
    return in_output_order(parsed, str(path))
