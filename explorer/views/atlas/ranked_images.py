"""Every image in order of one concept's amount, for tables and files."""

from typing import Any

from explorer.workspace.atlas.concept_evidence import Evidence

COLUMNS = ("image", "split", "class", "score")


def ranked_records(evidence: Evidence) -> list[dict[str, Any]]:
    """Highest first. `class` is None where an image has no single true class."""
    images, (ranked, amounts) = evidence.atlas.workspace.images, evidence.ranking
    return [
        {
            "image": images.names[image],
            "split": images.split_of(image),
            "class": images.classes[images.labels[image]] if images.has_true_classes else None,
            "score": amount,
        }
        for image, amount in zip(ranked.tolist(), amounts.tolist(), strict=True)
    ]
