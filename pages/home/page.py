"""Home: two anonymous cards, a guess, and what the model really predicted."""

from dataclasses import replace

from markupsafe import Markup

from explorer.app.fragments import controls
from explorer.app.fragments.contrast import contrast_html
from explorer.app.fragments.draft import Changes, PageDraft
from explorer.app.fragments.readiness import missing_concepts
from explorer.cards.card import Card, card_axis, make_card, side_by_side
from explorer.cards.checked_card import checked_card
from explorer.cards.descriptions import model_in_brief, puzzle_origin, truth_text
from explorer.cards.explained_image import ExplainedImage
from explorer.cards.html.card import card_html
from explorer.cards.html.picture_urls import photo_address
from explorer.cards.outputs import compare_outputs, model_outputs, paired_bars
from explorer.cards.puzzles import Puzzle, make_puzzle, puzzle_images
from explorer.cards.verdicts import (
    answer_badge,
    could_the_cards_tell,
    output_headline,
    prediction_text,
    view_note,
)
from explorer.methods.pursuit import PURSUIT
from explorer.methods.spec import BankSpec

PARAMETERS = ("puzzle", "method", "bars", "guess", "revealed", "class")
_ALIASES = {"1": "Class 1", "2": "Class 2"}
_KEY = "Each row outlines one concept on this photo, beside training photos that are like it."
_BARS = {"sobol": "Sobol indices", "contributions": "Signed contributions"}


def home_page(draft: PageDraft) -> Markup:
    """Return a puzzle's question and cards, and its answer once that is revealed."""
    workspace, excerpt = draft.workspace, draft.context.excerpt
    images = list(excerpt.puzzles) if excerpt else puzzle_images(workspace)
    count = len(images)
    # By number, since an image's name would give its class away.
    position = draft.number("puzzle", 1, 1, count) - 1
    following = (position + 1) % count + 1
    another: Changes = {
        "puzzle": following if following > 1 else None,
        "guess": None,
        "revealed": None,
    }
    revealed = draft.query.get("revealed") == "1"
    if not revealed:
        draft.neighbours.append({"revealed": 1})
    draft.neighbours.append(another)
    question = _class_question if workspace.images.outputs.exclusive else _output_question
    return draft.render(
        "home",
        model=model_in_brief(workspace),
        revealed=revealed,
        another=another if count > 1 else None,
        **question(draft, images, position, revealed),
    )


def _class_question(
    draft: PageDraft, images: list[int], position: int, revealed: bool
) -> dict[str, object]:
    draft.embedding(images[position])
    workspace, puzzle = draft.workspace, make_puzzle(draft.workspace, images[position])
    method, methods = controls.choose_method(draft)
    options = _BARS if method.has_sobol_indices else {"contributions": _BARS["contributions"]}
    bars, switch = controls.switch(draft, "Bars", "bars", options, next(iter(options)))
    guess, guesses = controls.switch(draft, "Your guess", "guess", _ALIASES)
    if not revealed:
        draft.neighbours += [{"guess": each} for each in _ALIASES if each != guess]
    explained, sobol = (
        draft.explained(puzzle.embedding, BankSpec(method)),
        bars == "sobol",
    )

    needed = None if revealed else puzzle.candidates
    faces, answer, sequel = missing_concepts(draft, explained.spec, needed), Markup(), Markup()
    if not faces:
        cards = _cards(explained, puzzle, sobol, revealed)
        faces = _cards_html(draft, explained, puzzle, cards, revealed)
        if revealed:
            sequel = _sequel_html(draft, explained, puzzle)
    if revealed:
        guessed = dict(zip(_ALIASES, puzzle.candidates, strict=True)).get(guess)
        answer = _reveal_html(draft, explained, puzzle, guessed, sobol)
    key = "The bars are Sobol indices, which have no sign."
    if not sobol:
        key = "Its bar is its signed contribution to the class's logit."
    return {
        "method": method,
        "task": "Each card explains this image for one class. The model chose one of the two.",
        "photo": _photo(draft, puzzle),
        "origin": puzzle_origin(workspace, puzzle, position, len(images)),
        "note": view_note(explained, puzzle) if revealed else "",
        "fields": [methods, switch],
        "key": f"{_KEY} {key} Here K = {explained.spec.k}.",
        "cards": faces,
        "guesses": guesses,
        "answer": answer,
        "sequel": sequel,
    }


def _cards(explained: ExplainedImage, puzzle: Puzzle, sobol: bool, revealed: bool) -> list[Card]:
    """The reveal gives the verdict, so the cards do not repeat it."""
    return side_by_side(
        [
            replace(checked_card(explained, target, puzzle.view), verdict="")
            if revealed and not sobol
            else make_card(explained, target, puzzle.view, sobol, None if revealed else alias)
            for target, alias in zip(puzzle.candidates, _ALIASES.values(), strict=True)
        ]
    )


def _cards_html(
    draft: PageDraft, explained: ExplainedImage, puzzle: Puzzle, cards: list[Card], revealed: bool
) -> Markup:
    axis, pictures, faces = card_axis(cards), draft.context.pictures(puzzle.image), []
    for card, target, alias in zip(cards, puzzle.candidates, _ALIASES.values(), strict=True):
        badge = answer_badge(alias, target == explained.ranking[0]) if revealed else ""
        faces.append(card_html(card, pictures, axis, badge))
    return Markup().join(faces)


def _sequel_html(draft: PageDraft, explained: ExplainedImage, puzzle: Puzzle) -> Markup:
    """The same two classes on one card, in the chosen dictionary if it is shared, or Pursuit's."""
    if explained.spec.method.scope != "shared":
        explained = replace(explained, spec=BankSpec(PURSUIT))
    predicted = explained.ranking[0]
    (other,) = set(puzzle.candidates) - {predicted}
    pictures = draft.context.pictures(puzzle.image)
    return missing_concepts(draft, explained.spec) or contrast_html(
        draft, explained, (predicted, other), pictures, view=puzzle.view
    )


def _reveal_html(
    draft: PageDraft, explained: ExplainedImage, puzzle: Puzzle, guessed: int | None, sobol: bool
) -> Markup:
    """The model's answer needs no concepts, so it is given even while they are missing."""
    workspace, predicted = draft.workspace, explained.ranking[0]
    outputs, sentence = model_outputs(explained), ""
    if workspace.banks.has(explained.spec):
        outputs, sentence = (
            compare_outputs([explained]),
            could_the_cards_tell(explained, puzzle, sobol),
        )
    outcome = {None: "", predicted: "Your guess was right."}.get(guessed, "You guessed the other.")
    return draft.render(
        "reveal",
        headline=f"The model said {prediction_text(explained)}",
        aside=f"{outcome} {truth_text(workspace, puzzle.image, predicted)}",
        sentence=sentence,
        bars=paired_bars(outputs, sorted(puzzle.candidates, key=explained.ranking.index), True),
        sobol=sobol and sentence,
    )


def _output_question(
    draft: PageDraft, images: list[int], position: int, revealed: bool
) -> dict[str, object]:
    """Where there are no classes to choose between: read one output from its card."""
    workspace, image = draft.workspace, images[position]
    classes, discrete = workspace.images.classes, workspace.images.outputs.discrete
    method, methods = controls.choose_method(draft)
    explained = draft.explained(draft.embedding(image), BankSpec(method))
    closest = classes[int(abs(explained.model_logits).argmin())]
    name, outputs = controls.select(
        draft, "Output", "class", controls.class_options(workspace), closest
    )
    target, pictures = classes.index(name), draft.context.pictures(image)

    cards, answer = missing_concepts(draft, explained.spec), Markup()
    if not cards:
        card = (checked_card if revealed else make_card)(explained, target)
        cards = card_html(card, pictures, card_axis([card]))
    if revealed:
        fitted = workspace.banks.has(explained.spec)
        outputs_shown = compare_outputs([explained]) if fitted else model_outputs(explained)
        answer = draft.render(
            "reveal",
            headline=output_headline(explained, target),
            aside=truth_text(workspace, image, target),
            sentence="",
            bars=paired_bars(outputs_shown, [target], discrete),
            sobol=False,
        )
    task = "The card adds up to a number. Is that the model's answer?"
    if discrete:
        task = "A total above zero says that the attribute is present. Does the model agree?"
    return {
        "method": method,
        "task": task,
        "photo": photo_address(pictures),
        "origin": "",
        "note": "",
        "fields": [methods] if draft.context.excerpt else [methods, outputs],
        "key": f"{_KEY} Its bar is its signed contribution.",
        "cards": cards,
        "guesses": "",
        "answer": answer,
        "sequel": "",
    }


def _photo(draft: PageDraft, puzzle: Puzzle) -> str:
    # A URL holds an image's index, and images are in order of class.
    return photo_address(replace(draft.context.pictures(puzzle.image), url=None), puzzle.view)
