"""The user's own columns: how the model fares on each value, and the concepts that track them."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from explorer.arrays import Array, average_ranks
from explorer.atlas.atlas import atlas_of
from explorer.audit.confusions import slice_test
from explorer.data.labels.values import NUMBER, as_number, missing_classes, plain
from explorer.measures.paired import LEVEL, holm
from explorer.measures.rates import Rate, rate
from explorer.methods.pursuit import PURSUIT
from explorer.methods.spec import BankSpec
from explorer.storage.kinds import Kind
from explorer.storage.store import make_key
from explorer.storage.tasks import Result, Task, remaining
from explorer.workspace.kinds import BANK
from explorer.workspace.photos import SHARD_SIZE
from explorer.workspace.workspace import Workspace

TRACKING = Kind(name="tracking", path="audit/columns-{}.safetensors", needs=(BANK,))
# Stricter than for accuracy, since a named concept invites a story.
TRACKING_LEVEL = 0.01
BLANK, OTHERS = "(blank)", "(others)"
_MOST_NUMBERS, _MOST_VALUES, _FEWEST_TESTED = 10, 30, 5
_CHOSEN_A_COLUMN, _MOST_CHOOSING = 3, 2000
_SHUFFLES, _SHUFFLES_AT_ONCE = 20_000, 250


class Column(NamedTuple):
    """A column's `values` in order, each image's (N,) place among them, and any (N,) `numbers`."""

    values: list[str]
    places: Array
    numbers: Array | None

    def variables(self) -> dict[str, Array]:
        """Return the (N,) numbers that concepts may track, by the value that each one marks.

        A column of numbers has one, whose value is empty. A blank cell is NaN.
        """
        if self.numbers is not None:
            return {"": self.numbers}
        known = np.array([value != BLANK for value in self.values])[self.places]
        named = [value for value in self.values if value not in (BLANK, OTHERS)]
        return {
            value: np.where(known, self.places == self.values.index(value), np.nan)
            for value in (named[1:] if len(named) == 2 and OTHERS not in self.values else named)
        }


def read_column(cells: Sequence[str]) -> Column | None:
    """Return a column's values, with many numbers cut into quarters. None for names or notes."""
    missing = missing_classes(set(map(plain, cells)))
    texts = [BLANK if plain(cell) in missing else cell for cell in cells]
    counts, numbers = Counter(text for text in texts if text != BLANK), None
    if counts and all(map(NUMBER.fullmatch, counts)):
        numbers = np.array([np.nan if text == BLANK else as_number(text) for text in texts])
        known = numbers[~np.isnan(numbers)]
        ends = np.unique(known)
        if len(ends) > _MOST_NUMBERS:
            ends = np.unique(np.quantile(known, [0.25, 0.5, 0.75, 1], method="lower"))
        places, values = np.searchsorted(ends, numbers), []
        for place, end in enumerate(ends):
            start = numbers[places == place].min()
            values.append(f"{end:.10g}" if start == end else f"{start:.10g} to {end:.10g}")
        return Column([*values, BLANK], places, numbers)
    if not counts or (len(counts) > _MOST_VALUES and len(counts) > counts.total() / 2):
        return None
    values = sorted(value for value, _ in counts.most_common(_MOST_VALUES))
    values += [OTHERS, BLANK] if len(counts) > _MOST_VALUES else [BLANK]
    index = {value: place for place, value in enumerate(values)}
    return Column(values, np.array([index.get(text, _MOST_VALUES) for text in texts]), None)


class ValueRow(NamedTuple):
    """How the model fares on the held-out `images` that have one value.

    `p` is the chance of faring as badly, given their classes, after Holm's correction over every
    value of every column. It is None where there are too few images to test.
    """

    column: str
    value: str
    images: int
    right: Rate | None
    error: float | None
    p: float | None = None

    @property
    def is_weak(self) -> bool:
        """Return whether the model does worse here than chance would explain."""
        return self.p is not None and self.p < LEVEL


class Tracker(NamedTuple):
    """The rank correlation, within classes, of a concept's presence with a column or one `value`.

    It was chosen on training images. `correlation` and Holm's `p` are from held-out `images`.
    """

    column: str
    value: str
    concept: int
    correlation: float
    images: int
    p: float


def ranks_within(values: Array, strata: Array) -> Array:
    """Return (..., N) ranks less their mean in each of the (N,) strata, scaled to unit length."""
    ranks = np.zeros(values.shape)
    for stratum in np.unique(strata):
        inside = strata == stratum
        ranks[..., inside] = (average_ranks(values[..., inside]) - 0.5) / inside.sum() - 0.5
    lengths = np.linalg.norm(ranks, axis=-1, keepdims=True)
    return np.where(lengths > 1e-9, ranks / lengths.clip(min=1e-9), 0)


def tracking_test(amounts: Array, variable: Array, strata: Array) -> tuple[float, float]:
    """Return the rank correlation of two (N,) arrays within strata, and its one-sided p-value.

    That is how often shuffling the variable within each stratum gives a correlation as high.
    """
    first, second = ranks_within(amounts, strata), ranks_within(variable, strata)
    found, random = float(first @ second), np.random.default_rng(0)
    parts = [(first[strata == each], second[strata == each]) for each in np.unique(strata)]
    as_high = done = 0
    # Besag and Clifford's rule: stop once the answer is plainly no.
    while done < _SHUFFLES and as_high < _SHUFFLES_AT_ONCE / 5:
        sums = np.zeros(_SHUFFLES_AT_ONCE)
        for fixed, moved in parts:
            sums += random.permuted(np.tile(moved, (len(sums), 1)), axis=1) @ fixed
        as_high, done = as_high + int((sums >= found - 1e-9).sum()), done + len(sums)
    return found, (1 + as_high) / (1 + done)


class OwnColumns:
    """The other columns of the user's table, set against the model's answers and its concepts."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.atlas = workspace, atlas_of(workspace, BankSpec(PURSUIT))
        images = workspace.images
        read = {title: read_column(cells) for title, cells in images.columns.items()}
        self.columns = {title: column for title, column in read.items() if column}
        self.left_out = [title for title, column in read.items() if not column]
        key = make_key(list(images.columns.items()), images.groups)
        name, seconds = workspace.file_of(TRACKING, self.atlas.spec, key), len(self.columns)
        self.task = Task(workspace.store, name, "Reading your columns", seconds, self._measure)

    def plan(self) -> list[Task]:
        """Return the work that stands before `trackers`."""
        if not self.columns or self.task.done:
            return []
        embedding = self.workspace.embeddings.tasks([*self._choosing, *self._independent])
        return remaining([*self.workspace.banks.plan(self.atlas.spec), *embedding, self.task])

    @cached_property
    def rows(self) -> list[ValueRow]:
        """Return a row for each value that held-out images have, column by column."""
        images, predictions, rows = self.workspace.images, self.workspace.predictions, []
        held_out, errors = images.held_out, self._errors
        wrong = predictions.wrong[held_out] if errors is None else errors > np.nanmedian(errors)
        is_tested = np.isin(held_out, self._independent) & images.labelled
        for title, column in self.columns.items():
            for place in np.unique(column.places[held_out]).tolist():
                inside, p, error = column.places[held_out] == place, None, None
                if _FEWEST_TESTED <= inside[is_tested].sum() < is_tested.sum():
                    tested = (each[is_tested] for each in (inside, wrong, self._strata[held_out]))
                    p = slice_test(*tested).p
                if errors is not None and not np.isnan(errors[inside]).all():
                    error = float(np.nanmean(errors[inside]))
                right = rate(~wrong[inside]) if images.labelled and errors is None else None
                rows.append(
                    ValueRow(title, column.values[place], int(inside.sum()), right, error, p)
                )
        corrected = iter(holm([row.p for row in rows if row.p is not None]))
        return [row if row.p is None else row._replace(p=next(corrected)) for row in rows]

    @cached_property
    def trackers(self) -> list[Tracker]:
        """Return the concepts that track a column beyond chance, the closest first."""
        stored = self.task.details()["tested"] if self.columns else []
        found = (each for each in map(Tracker._make, stored) if each.p < TRACKING_LEVEL)
        return sorted(found, key=lambda each: -abs(each.correlation))

    @property
    def _errors(self) -> Array | None:
        """(H,) a regression's mean absolute error on each held-out image."""
        images = self.workspace.images
        if images.outputs.discrete or not images.labelled:
            return None
        errors = self.workspace.predictions.held_out_logits - images.targets[images.held_out]
        return np.ma.filled(np.ma.masked_invalid(np.abs(errors)).mean(axis=1), np.nan)

    @cached_property
    def _strata(self) -> Array:
        """(N,) classes; or else sets of attributes, or the quarters of a regression's targets."""
        images = self.workspace.images
        if not images.values:
            return images.labels
        targets = images.targets
        if not images.outputs.discrete:
            quartiles = np.nanquantile(targets, [0.25, 0.5, 0.75], axis=0)
            targets = (targets[:, None] > quartiles).sum(axis=1)
        return np.unique(np.nan_to_num(targets, nan=-1), axis=0, return_inverse=True)[1].ravel()

    @cached_property
    def _independent(self) -> Array:
        """One held-out image of each group, since photos of one patient are no new evidence."""
        images = self.workspace.images
        held_out = images.held_out.tolist()[::-1]
        first = {(images.groups and images.groups[n]) or n: n for n in held_out}
        return np.sort(list(first.values()))

    @property
    def _choosing(self) -> Array:
        training = self.workspace.images.having("train")
        return np.sort(np.random.default_rng(0).permutation(training)[:_MOST_CHOOSING])

    def _likeness(self, images: Array) -> Array:
        """(M, N) how like each concept each image is. Bars are too sparse to show a link."""
        runs = np.split(images, range(SHARD_SIZE, len(images), SHARD_SIZE))
        bank, concepts = self.atlas.bank, self.atlas.places[:, 1]
        grids = map(self.workspace.embeddings.cells, runs)
        return np.concatenate([bank.likeness(cells, 0, concepts) for cells in grids]).T

    def _measure(self) -> Result:
        training, held_out, tested = self._choosing, self._independent, []
        choosing, measuring = self._likeness(training), self._likeness(held_out)
        for title, column in self.columns.items():
            variables, correlations = column.variables(), []
            known = ~np.isnan(next(iter(variables.values())))
            strata = self._strata[training[known[training]]]
            ranks = ranks_within(choosing[:, known[training]], strata)
            for variable in variables.values():
                correlations.append(
                    ranks @ ranks_within(variable[training][known[training]], strata)
                )
            closest = np.abs(correlations).argmax(axis=0)
            best = np.array(correlations)[closest, np.arange(len(closest))]
            images = held_out[known[held_out]]
            for concept in np.argsort(-np.abs(best), kind="stable")[:_CHOSEN_A_COLUMN].tolist():
                if sign := float(np.sign(best[concept])):
                    value = list(variables)[closest[concept]]
                    amounts, variable = (
                        measuring[concept, known[held_out]],
                        variables[value][images],
                    )
                    found, p = tracking_test(amounts, sign * variable, self._strata[images])
                    tested.append(Tracker(title, value, concept, sign * found, len(images), p))
        corrected = zip(tested, holm([each.p for each in tested]), strict=True)
        return {}, {"tested": [each._replace(p=p) for each, p in corrected]}
