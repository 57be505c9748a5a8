"""A study before it is frozen: its arms, its items, and what is worth knowing about them."""

from collections.abc import Iterable, Set
from functools import cached_property

import numpy as np

from explorer.cards.card import Card
from explorer.cards.concept import Concept, shown_examples
from explorer.cards.explained_image import ExplainedImage
from explorer.errors import UserError
from explorer.figures.wording import counted
from explorer.measures.metrics import error_titles
from explorer.measures.scores import CHOICES
from explorer.storage.progress import Track
from explorer.storage.task_runner import run_tasks
from explorer.study.arms import CONTRAST, NAMES, ArmChoice, parse_arms, shows_totals
from explorer.study.config import LEARN_FIRST, Config
from explorer.study.design.candidates import excluded_classes
from explorer.study.design.selection import Pick, pick_items, usable_images
from explorer.study.design.stimuli import arm_cards, card_rules
from explorer.study.study import Item
from explorer.workspace.workspace import Workspace

_SUREST = 24


class Design:
    """A study's arms and items, before they are frozen.

    Making one takes only the predictions. Its cards and items need `prepare` first.
    """

    def __init__(self, workspace: Workspace, config: Config) -> None:
        config.check_for_new_study()
        self.workspace, self.config = workspace, config
        self.arms = parse_arms(config.arms, workspace.methods.all())
        if config.candidates != 2 and any(CONTRAST in arm.options for arm in self.arms):
            raise UserError("A contrast card weighs two classes; set `candidates` to 2.")
        self.excluded = excluded_classes(workspace.images.classes, config)
        self.picks, self._shortfalls = pick_items(workspace.predictions, config)
        self.explained_arms = {arm: arm.spec for arm in self.arms if arm.spec}
        self._cards: dict[tuple[int, ArmChoice], list[Card]] = {}

    @cached_property
    def example(self) -> Pick:
        """Return the tour's image, with its class and that class's runner-up as candidates."""
        predictions = self.workspace.predictions
        offered = {c for pick in self.picks for c in pick.candidates}
        image = example_image(self.workspace, self.excluded, (p.image for p in self.picks), offered)
        logits = predictions.held_out_logits[np.searchsorted(predictions.images.held_out, image)]
        ranking = [c for c in np.argsort(-logits).tolist() if c not in self.excluded]
        return Pick("practice", image, ranking[:2], ranking[0])

    @property
    def classes(self) -> list[int]:
        """List the classes that get a card."""
        shown = [pick for pick in self.picks if self.has_cards(pick)]
        return sorted({self.example.answer, *(c for pick in shown for c in pick.candidates)})

    def has_cards(self, pick: Pick) -> bool:
        """Return whether this item is shown with explanations."""
        return self.config.protocol != LEARN_FIRST or pick.phase == "practice"

    def prepare(self, track: Track) -> None:
        """Score every arm, and fit the classes that get a card."""
        for arm, spec in self.explained_arms.items():
            run_tasks(self.workspace.scores.plan(spec), f"Scoring {arm.title}", track)
            run_tasks(self.workspace.banks.plan(spec, self.classes), f"Fitting {arm.title}", track)

    def cards(self, pick: Pick, arm: ArmChoice) -> list[Card]:
        """Return the cards that this arm sees for this item."""
        if (pick.image, arm) not in self._cards:
            explained = self._explained(pick, arm)
            self._cards[pick.image, arm] = arm_cards(explained, pick.candidates, arm.options)
        return self._cards[pick.image, arm]

    def example_cards(self, arm: ArmChoice) -> list[Card]:
        """Return the card that this arm's tour explains."""
        targets = self.example.candidates if CONTRAST in arm.options else [self.example.answer]
        return arm_cards(self._explained(self.example, arm), targets, arm.options)

    def item(self, pick: Pick) -> Item:
        """Return all that a study records of this pick, except its stimuli."""
        images, arms = self.workspace.images, self.explained_arms
        image = np.array([pick.image])
        scores = {
            arm.name: self.workspace.scores.by_image(spec, image) for arm, spec in arms.items()
        }
        candidates = [images.classes[c] for c in pick.candidates]
        return Item(
            pick.phase,
            images.names[pick.image],
            candidates=candidates,
            answer=images.classes[pick.answer],
            model_prediction=images.classes[self.workspace.predictions.classes[pick.image]],
            true_label=images.classes[images.labels[pick.image]],
            surrogate_predictions={
                arm: images.classes[each[CHOICES][0]] for arm, each in scores.items()
            },
            photo="",
            cards={},
            surf={
                arm: {name: float(each[name][0]) for name in error_titles(images.outputs)}
                for arm, each in scores.items()
            },
            card_rules={
                arm.name: {
                    rule: candidates[place]
                    for rule, place in card_rules(self.cards(pick, arm), arm.options).items()
                }
                for arm in arms
                if self.has_cards(pick)
            },
        )

    def warnings(self) -> list[str]:
        """List the warnings about the choice of items, the wording and the images."""
        warnings = list(self._shortfalls)
        totals = [f"“{arm.title}”" for arm in self.explained_arms if shows_totals(arm.options)]
        if totals:
            warnings.append(
                f"Totals are printed in {' and '.join(totals)}, so people can compare two numbers "
                "without looking at a concept; hide them with +no-totals."
            )
        if self.config.consent == Config.consent:
            warnings.append(
                "`consent` is the example, so the study cannot be served; set your own."
            )
        if self.workspace.manifest.source == "sample":
            warnings.append("The images are the built-in drawn sample, not Caltech-101.")
        return warnings

    def card_warnings(self) -> list[str]:
        """List the warnings about concepts that lack the names or patches to be shown."""
        warnings, bare = [], set()
        for arm in self.explained_arms:
            named = []
            for pick in filter(self.has_cards, self.picks):
                for card in self.cards(pick, arm):
                    named += [bool(concept.name) for _, concept in card.leading]
                    if any(self._is_withheld(concept, arm) for _, concept in card.leading):
                        bare.add(self.workspace.images.names[pick.image])
            if NAMES in arm.options and not all(named):
                warnings.append(
                    f"In “{arm.title}”, {sum(named) or 'none'} of the {len(named)} pictured "
                    "concepts have a name, and the rest show a number. Name them on the Concepts "
                    "page first."
                )
        if bare:
            warnings.append(
                f"In {counted(len(bare), 'item')}, a concept shows no patches, since they are all "
                f"of excluded classes or faces: {', '.join(sorted(bare))}. You can swap them."
            )
        return warnings

    def _is_withheld(self, concept: Concept, arm: ArmChoice) -> bool:
        spec, target = self.explained_arms[arm], concept.owner.target or 0
        return not concept.examples and bool(
            shown_examples(self.workspace, spec, target, concept.index)
        )

    def _explained(self, pick: Pick, arm: ArmChoice) -> ExplainedImage:
        spec = self.explained_arms[arm]
        return ExplainedImage(
            self.workspace,
            self.workspace.embeddings.of_image(pick.image),
            spec,
            withheld=frozenset(self.excluded),
            origins=False,
        )


def example_image(
    workspace: Workspace, excluded: Set[int], used: Iterable[int], offered: Set[int]
) -> int:
    """Choose a sure prediction for the tour: if possible right, unused and of no offered class.

    Of the surest it is the most colourful, since a line drawing is a poor first example.
    """
    predictions, taken = workspace.predictions, set(used)
    confidence = dict(zip(workspace.images.held_out.tolist(), predictions.confidence, strict=True))

    def merit(image: int) -> tuple[bool, bool, bool]:
        fresh = predictions.classes[image] not in offered
        return image not in taken, not predictions.wrong[image], fresh

    def colour(image: int) -> float:
        return float(
            np.ptp(np.asarray(workspace.photos.view(workspace.photos.open(image))), axis=-1).mean()
        )

    usable = usable_images(predictions, excluded) or confidence
    best = sorted(usable, key=lambda image: (merit(image), confidence[image]))[-_SUREST:]
    return max(best, key=lambda image: (merit(image), colour(image)))
