"""Sentences about a workspace's model, images and labels."""

from explorer.cards.puzzles import Puzzle
from explorer.data.datasets.caltech101 import HELICOPTER
from explorer.data.image_set import ImageSet
from explorer.figures.wording import counted
from explorer.workspace.predictions import Predictions
from explorer.workspace.workspace import Workspace


def model_quality(predictions: Predictions, beside: str = "") -> str:
    """Return how good the model is, with each caveat that the text `beside` it does not give."""
    if not predictions.images.outputs.discrete:
        error = predictions.regression_error
        figure = f"The model's mean error on the held-out images is {error:.3g}."
    elif predictions.accuracy is None:
        figure = "The held-out images have no labels, so the model's accuracy is unknown."
    else:
        figure = f"The model's class-balanced held-out accuracy is {predictions.accuracy:.1%}."
    caveats = (caveat.text for caveat in predictions.caveats if caveat.text not in beside)
    return " ".join([figure, *caveats])


def scored_images(images: ImageSet) -> str:
    """Return what scores are means over, such as "372 held-out images"."""
    text = counted(len(images.scored), "held-out image")
    return f"{text}, each class weighing the same" if images.outputs.exclusive else text


def coverage_note(workspace: Workspace) -> str:
    """Say which outputs have cards, or nothing if all do."""
    if not workspace.model.others.names:
        return ""
    return (
        f"Cards and SURF cover the {len(workspace.titles):,} classes that have images, of the "
        f"model's {len(workspace.all_titles):,}."
    )


def describe_workspace(workspace: Workspace) -> list[str]:
    """Return sentences about the model, its images, its accuracy and its preprocessing."""
    images, model = workspace.images, workspace.model
    lines = [
        f"{model.record.title} on {counted(len(images.names), 'image')} with "
        f"{counted(len(images.classes), images.outputs.noun, images.outputs.plural)}; "
        f"{len(images.held_out):,} are held out.",
        model.record.note,
        model_quality(workspace.predictions, beside=model.record.note),
        f"Preprocessing: {model.record.preprocessing.describe()}." if model.record.backbone else "",
        model.heatmap_note,
    ]
    return [line for line in lines if line]


def model_in_brief(workspace: Workspace) -> str:
    """Say what the model is, for somebody who has never heard of it."""
    images, base = workspace.images, workspace.model.record.base
    name = "ResNet-50" if base.startswith("resnet50") else base
    outputs = counted(len(images.classes), images.outputs.noun, images.outputs.plural)
    task = f"sorts images into {outputs}" if images.outputs.exclusive else f"predicts {outputs}"
    return f"The model is a neural network ({name}) that {task}."


def puzzle_origin(workspace: Workspace, puzzle: Puzzle, position: int, count: int) -> str:
    """Say why this image is asked about. `position` counts from 0 among `count` puzzles."""
    if not position:
        authors = workspace.images.names[puzzle.image] == HELICOPTER
        origin = "The SURF authors' photo" if authors else "A held-out image"
        return f"{origin}." if puzzle.view == "plain" else f"{origin}, {puzzle.view}."
    if workspace.predictions.wrong[puzzle.image]:
        return f"Image {position + 1} of {count}: one of the model's mistakes on held-out images."
    return f"Image {position + 1} of {count}: one of the held-out images it is least sure of."


def truth_text(workspace: Workspace, image: int, target: int) -> str:
    """Return what the labels say about this image, and about this output if each has its own."""
    images, title = workspace.images, workspace.titles[target]
    if images.outputs.exclusive:
        true_class = workspace.titles[images.labels[image]]
        return f"The true class is {true_class}." if images.labelled else ""
    value = images.values[image][target]
    if value is None:
        return f"{title} has no label for this image."
    if not images.outputs.discrete:
        return f"The label is {value:g}."
    return f"{title} is labelled {'present' if value else 'absent'}."
