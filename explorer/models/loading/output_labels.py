"""The names that a model's own configuration gives to its outputs."""

import re
from collections.abc import Mapping
from typing import Any

from timm.data import ImageNetInfo, infer_imagenet_subset
from torch import nn


def imagenet_aliases(subset: str) -> list[list[str]]:
    """Return the names of each ImageNet class: each synonym, all of them together, and the WordNet
    ID before the first and alone."""
    info, aliases = ImageNetInfo(subset), []
    for synset in info.label_names():
        synonyms = info.label_name_to_description(synset).split(", ")
        aliases.append([*synonyms, ", ".join(synonyms), f"{synset} {synonyms[0]}", synset])
    return aliases


def timm_aliases(config: Mapping[str, Any]) -> list[list[str]]:
    """Return each output's names from a timm configuration, or else ImageNet's if it is for
    that."""
    if names := config.get("label_names"):
        names = [names[k] for k in sorted(names, key=int)] if isinstance(names, dict) else names
        described = config.get("label_descriptions") or {}
        return [[str(name), *synonyms_in(described.get(name, ""))] for name in names]
    subset = infer_imagenet_subset(dict(config))
    return imagenet_aliases(subset) if subset else []


def transformers_aliases(network: nn.Module) -> list[list[str]]:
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
