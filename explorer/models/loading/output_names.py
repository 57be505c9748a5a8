"""The names of a model's outputs, and matching classes to them by name, never by position."""

import re
from collections.abc import Mapping, Sequence
from difflib import SequenceMatcher
from typing import Any, TypeAlias

from explorer.data.labels.spelling import label_key
from explorer.errors import UserError

# For each output, the names that it goes by.
Aliases: TypeAlias = Sequence[Sequence[str]]

# "3 cat", "003.cat", "3: cat" or, with a WordNet ID, "n02123045 tabby".
_NUMBERED = re.compile(r"(n\d{8}|\d+)(?:\s*[.:,;)=_|-]\s*|\s+)(\S.*)")
# Among this many names, unrelated words are often a letter apart, as "cat" and "cab" are.
MANY_OUTPUTS = 500
_ALIKE, _ALIKE_AMONG_MANY = 0.75, 0.87


def match_outputs(classes: Sequence[str], aliases: Aliases) -> dict[str, int]:
    """Return the output of each class that has one.

    An output's first name counts before its others.
    """
    by_first: dict[str, list[int]] = {}
    by_any: dict[str, list[int]] = {}
    for output, names in enumerate(aliases):
        by_first.setdefault(label_key(names[0]), []).append(output)
        for name in set(map(label_key, names)):
            by_any.setdefault(name, []).append(output)
    keys = {name: label_key(name) for name in classes}
    found = {name: by_first.get(key) or by_any[key] for name, key in keys.items() if key in by_any}
    if len(found) == len(classes):
        for name, outputs in found.items():
            if len(outputs) > 1:
                choices = " or ".join(aliases[output][-1] for output in outputs)
                raise UserError(f"The model has several outputs named {name!r}; call it {choices}.")
            if len(twins := [other for other in found if found[other] == outputs]) > 1:
                raise UserError(f"{' and '.join(twins)} are one class to the model; merge them.")
    return {name: outputs[0] for name, outputs in found.items()}


def without_line_numbers(aliases: Aliases) -> Aliases:
    """Return the names, each also split in two if all are numbered in order or have WordNet IDs."""
    lines = [found for names in aliases if (found := _NUMBERED.fullmatch(_whole(names)))]
    if len(lines) < len(aliases) or not lines:
        return aliases
    has_wordnet_ids = all(line[1].startswith("n") for line in lines)
    if not has_wordnet_ids and not _count_up([line[1] for line in lines]):
        return aliases
    return [
        [*line[2].split(", "), line[2], line[1], *names]
        for line, names in zip(lines, aliases, strict=True)
    ]


def match_numbered(classes: Sequence[str], aliases: Aliases, outputs: int) -> dict[str, int]:
    """Match classes to outputs by what is left of names without their numbers, or by labels that
    number all the outputs.

    Both are guesses, to be followed only when the user asks for their own head.
    """
    if len(classes) == outputs and all(name.isdecimal() for name in classes):
        ordered = sorted(classes, key=int)
        if _count_up(ordered):
            return {name: ordered.index(name) for name in classes}
    bare = {name: _unnumbered(name) for name in classes}
    found = match_outputs(list(bare.values()), [list(map(_unnumbered, each)) for each in aliases])
    distinct = len(set(bare.values())) == len(classes)
    return {name: found[bare[name]] for name in classes if distinct and bare[name] in found}


def near_misses(
    classes: Sequence[str], aliases: Aliases, matches: Mapping[str, int]
) -> dict[str, str]:
    """Return, for each class without an output, the name of the spare output that was probably
    meant.

    It is empty if the classes are plainly other than the model's.
    """
    taken = set(matches.values())
    spare = {
        _bare_name(name): name
        for output, names in enumerate(aliases)
        for name in reversed(names)
        if output not in taken
    }
    # With as many classes as outputs, one slip is enough if most names agree.
    allowed = (len(classes) - 1) // 2 if len(classes) == len(aliases) else 0
    found = {}
    for name in (name for name in classes if name not in matches):
        if nearest := _nearest(_bare_name(name), list(spare), len(aliases) >= MANY_OUTPUTS):
            found[name] = spare[nearest]
        elif (allowed := allowed - 1) < 0:
            return {}
    return found


def output_names(outputs: Sequence[int], aliases: Aliases) -> list[str]:
    """Return a distinct name for each of these outputs."""
    firsts = [label_key(names[0]) for names in aliases]
    return [
        aliases[o][0] if firsts.count(firsts[o]) == 1 else f"{aliases[o][0]} ({o})" for o in outputs
    ]


def _count_up(numbers: Sequence[str]) -> bool:
    written = [str(int(number)) if number.isdecimal() else number for number in numbers]
    return any(written == [str(first + n) for n in range(len(numbers))] for first in (0, 1))


def _unnumbered(name: str) -> str:
    numbered = _NUMBERED.fullmatch(name) or re.fullmatch(r"()(.*\S)[\s,:;=]+\(?\d+\)?", name)
    return numbered[2] if numbered else name


def _bare_name(name: str) -> str:
    return re.sub(r"[\W_]+", "", label_key(_unnumbered(name)).lower()) or name


def _nearest(word: str, others: Sequence[str], among_many: bool) -> str:
    """The other word that this one is a slip for, or ""."""
    matcher, scores = SequenceMatcher(None, b=word), {}
    least = _ALIKE_AMONG_MANY if among_many else _ALIKE
    for other in others:
        matcher.set_seq1(other)
        if not among_many and _one_slip_apart(word, other):
            scores[other] = max(least, matcher.ratio())
        elif matcher.real_quick_ratio() >= least and matcher.quick_ratio() >= least:
            scores[other] = matcher.ratio()
    best = max(scores, key=scores.__getitem__, default="")
    return best if scores.get(best, 0) >= least else ""


def _one_slip_apart(word: str, other: str) -> bool:
    """One letter wrong, or two swapped, which in a short word leaves little in common."""
    if len(word) != len(other) or len(word) < 3:
        return False
    differences = [(a, b) for a, b in zip(word, other, strict=True) if a != b]
    return len(differences) == 1 or (len(differences) == 2 and sorted(word) == sorted(other))


def _whole(names: Sequence[str]) -> str:
    """The first name, with any synonyms that were written after it."""
    return next((name for name in names if name.startswith(f"{names[0]}, ")), names[0])


def imagenet_aliases(subset: str) -> list[list[str]]:
    """Return the names of each ImageNet class: each synonym, all of them together, and the WordNet
    ID before the first and alone."""
    from timm.data import ImageNetInfo

    info, aliases = ImageNetInfo(subset), []
    for synset in info.label_names():
        synonyms = info.label_name_to_description(synset).split(", ")
        aliases.append([*synonyms, ", ".join(synonyms), f"{synset} {synonyms[0]}", synset])
    return aliases


def timm_aliases(config: Mapping[str, Any]) -> list[list[str]]:
    """Return each output's names from a timm configuration, or else ImageNet's if it is for
    that."""
    from timm.data import infer_imagenet_subset

    if names := config.get("label_names"):
        names = [names[k] for k in sorted(names, key=int)] if isinstance(names, dict) else names
        described = config.get("label_descriptions") or {}
        return [[str(name), *synonyms_in(described.get(name, ""))] for name in names]
    subset = infer_imagenet_subset(dict(config))
    return imagenet_aliases(subset) if subset else []


def transformers_aliases(network: Any) -> list[list[str]]:
    """Return each output's names from `id2label`, or nothing if it has only placeholders or there
    is none."""
    by_number = getattr(getattr(network, "config", None), "id2label", None) or {}
    labels = [str(by_number[number]) for number in sorted(by_number, key=int)]
    if all(re.fullmatch(r"LABEL_\d+", label) for label in labels):
        return []
    aliases = [synonyms_in(label) or [label] for label in labels]
    if len(aliases) == 1000:
        pairs = list(zip(aliases, imagenet_aliases("imagenet-1k"), strict=True))
        if sum(own[0] == theirs[0] for own, theirs in pairs) > 990:
            return [
                [*(name for name in own if name not in theirs), *theirs] for own, theirs in pairs
            ]
    return aliases


def synonyms_in(label: str) -> list[str]:
    """Return each name in a label such as "tench, Tinca tinca", and then the whole label."""
    return list(dict.fromkeys(filter(None, map(str.strip, [*label.split(", "), label]))))
