"""What to call a concept that has no name."""

from collections import Counter
from collections.abc import Sequence


def origin_of(classes: Sequence[str]) -> str:
    """Such as "part of Beaver", from the class of each of its patches. Nothing without any."""
    counts = Counter(classes).most_common()
    if not counts:
        return ""
    if counts[0][1] >= 0.75 * len(classes):
        return f"part of {counts[0][0]}"
    return (
        f"part of {counts[0][0]} or {counts[1][0]}"
        if len(counts) == 2
        else "part of several classes"
    )
