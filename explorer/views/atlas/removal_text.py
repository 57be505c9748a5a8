"""What a removal would change, as rows of text and as JSON."""

from dataclasses import asdict
from typing import Any

from explorer.measures.rates import Rate
from explorer.workspace.editing.removal import Removal
from explorer.workspace.editing.removal_report import Change, ChangedImage, RemovalReport
from explorer.workspace.workspace import Workspace


def rate_text(rate: Rate) -> str:
    """Such as "95.0% (19 of 20; 76.4 to 99.1)"."""
    if rate.share is None or rate.interval is None:
        return "no image"
    low, high = (f"{100 * end:.1f}" for end in rate.interval)
    return f"{rate.share:.1%} ({rate.right:,} of {rate.images:,}; {low} to {high})"


def summary_rows(workspace: Workspace, report: RemovalReport) -> list[list[str]]:
    """Each is a title, and the figure before and after."""
    groups = {
        "All held-out images": report.overall,
        "With a removed concept": report.present,
        "Without any": report.absent,
    }
    rows = [[title, *map(rate_text, pair)] for title, pair in groups.items() if pair]
    if report.balanced:
        rows.append([f"Mean over {workspace.images.outputs.plural}", *map(_share, report.balanced)])
    for target, errors in report.errors.items():
        rows.append([f"Mean error of {workspace.titles[target]}", *(f"{e:.3g}" for e in errors)])
    return rows


def class_rows(workspace: Workspace, report: RemovalReport) -> list[list[str]]:
    """The classes whose accuracy changes, from the largest loss to the largest gain."""
    gains = {c: (now.right - was.right) / was.images for c, (was, now) in report.by_class.items()}
    return [
        [workspace.titles[target], *map(rate_text, report.by_class[target])]
        for target in sorted(gains, key=gains.__getitem__)
        if gains[target]
    ]


def answers(workspace: Workspace, changed: ChangedImage) -> Change[Any]:
    images = workspace.images
    return Change(*(images.outputs.answer(workspace.all_names, each) for each in changed.logits))


def removal_record(removal: Removal, report: RemovalReport) -> dict[str, Any]:
    workspace, spec = removal.workspace, removal.atlas.spec
    images = workspace.images
    return {
        "method": spec.method.name,
        "k": spec.k,
        "note": workspace.manifest.model.note,
        "caveats": list(map(asdict, workspace.predictions.caveats)),
        "removed": removal.ids,
        "held_out_images": report.images,
        "balanced_accuracy": report.balanced and report.balanced._asdict(),
        "accuracy": _rates_record(report.overall),
        "accuracy_with_concept": _rates_record(report.present),
        "accuracy_without_concept": _rates_record(report.absent),
        "by_class": {images.classes[c]: _rates_record(r) for c, r in report.by_class.items()},
        "errors": {images.classes[c]: errors._asdict() for c, errors in report.errors.items()},
        "changed": [
            {"image": images.names[each.image], **answers(workspace, each)._asdict()}
            for each in report.changed
        ],
    }


def _rates_record(rates: Change[Rate] | None) -> dict[str, Any] | None:
    if rates is None:
        return None
    return {
        when: rate._asdict() | {"share": rate.share, "interval": rate.interval}
        for when, rate in zip(Change._fields, rates, strict=True)
    }


def _share(share: float) -> str:
    return f"{share:.1%}"
