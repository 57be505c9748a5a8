"""The two-way test: can a reader tell from a concept's examples which photo gets its bar?

    python benchmarks/two_way.py sheets WORKSPACE FOLDER [ITEMS]
    python benchmarks/two_way.py marked WORKSPACE FOLDER [ITEMS]
    python benchmarks/two_way.py score FOLDER [FOLDER ...]

An item is one bar of Pursuit's on a scored photo, drawn at random. It shows the concept's examples
as a card does, that photo, and another of the same class that has no bar for the concept. `sheets`
marks neither photo, and `marked` marks the concept's region on both, as a card's row would.

Give the reader only FOLDER/sheets, and put the answers in FOLDER/answers.csv, with the columns
"item" and "answer" (A or B). A coin gets half of them right. So that a good score is not taken on
trust, `score` also tries two rules that never look at the examples.
"""

import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw, ImageFont
from scipy.stats import binomtest

import explorer
from explorer.cards.pictures import Pictures
from explorer.cards.regions import Region, marked, region_of
from explorer.concepts.likeness import SHOWN_EXAMPLES
from explorer.methods.pursuit import PURSUIT
from explorer.methods.spec import BankSpec
from explorer.workspace.banks.examples import examples_of
from explorer.workspace.workspace import Workspace

ITEMS_A_SHEET = 4
# In pixels. A photo is as high as on Images.
EXAMPLE, PHOTO, GAP = 112, 280, 8
FONT = ImageFont.load_default(20)


class Item(NamedTuple):
    """A concept and two photos. `answer` has its bar, whose `rank` by length counts from 1."""

    concept: int
    a: int
    b: int
    answer: str
    rank: int


def choose_items(workspace: Workspace, count: int) -> list[Item]:
    """Draw up to `count` bars, no two of them on one photo."""
    images, random = workspace.images, np.random.default_rng(1)
    names = [images.names[image] for image in images.scored]
    results = explorer.open_workspace(workspace.folder).explain(names, PURSUIT.name)
    bars = {}
    for image, result in zip(images.scored.tolist(), results, strict=True):
        name = next(iter(result.concepts))
        bars[image] = result.concepts[name][np.argsort(-abs(result.contributions[name]))].tolist()

    items = []
    for image in random.permutation([image for image in bars if bars[image]]).tolist():
        rank = int(random.integers(len(bars[image])))
        concept = bars[image][rank]
        same_class = (other for other in bars if images.labels[other] == images.labels[image])
        if others := [other for other in same_class if concept not in bars[other]]:
            a, b = random.permutation([image, random.choice(others)]).tolist()
            items.append(Item(concept, a, b, "A" if a == image else "B", rank + 1))
    return items[:count]


def example_pictures(workspace: Workspace, concept: int) -> list[Image.Image]:
    """Return a concept's examples, as a card draws them."""
    pictures = Pictures(workspace.photos)
    return [
        pictures.patch(patch, EXAMPLE, () if heatmap is None else region_of(heatmap))
        for patch, heatmap, _ in examples_of(workspace).of(BankSpec(PURSUIT), 0, concept)
    ][:SHOWN_EXAMPLES]


def region_on(workspace: Workspace, image: int, concept: int) -> Region:
    """Return where a concept responds on a photo, whether or not it has a bar there."""
    cells, bank = workspace.embeddings.of_image(image).cells, workspace.banks.get(BankSpec(PURSUIT))
    return region_of(bank.heatmaps(cells, 0, np.array([concept]))[..., 0])


def larger_region(workspace: Workspace, item: Item) -> str:
    """Return the letter of the photo of which more is left unfaded."""
    black = Image.new("RGB", (PHOTO, PHOTO))
    regions = (region_on(workspace, image, item.concept) for image in (item.a, item.b))
    a, b = ((np.asarray(marked(black, region)) == 0).mean() for region in regions)
    return "A" if a > b else "B"


def more_present(workspace: Workspace, item: Item) -> str:
    """Return the letter of the photo in which the concept has the higher presence."""
    presence = workspace.banks.presence(BankSpec(PURSUIT), np.array([item.a, item.b]))
    assert presence is not None
    return "AB"[presence[:, item.concept].argmax()]


RULES = (larger_region, more_present)


def draw_sheet(workspace: Workspace, items: dict[int, Item], marks: bool) -> Image.Image:
    """Return a row for each numbered item: its examples, and then the photos A and B."""
    left_of_a = 60 + 2 * (EXAMPLE + GAP) + 40
    width = round(PHOTO * Pictures(workspace.photos).aspect)
    sheet = Image.new("RGB", (left_of_a + 2 * (width + 40), len(items) * (PHOTO + GAP)), "white")
    pen = ImageDraw.Draw(sheet)
    for row, (number, item) in enumerate(items.items()):
        middle = row * (PHOTO + GAP) + PHOTO // 2
        pen.text((8, middle), str(number), "black", FONT, "lm")
        for place, picture in enumerate(example_pictures(workspace, item.concept)):
            down, across = divmod(place, 2)
            corner = 60 + across * (EXAMPLE + GAP), middle + (down - 1) * (EXAMPLE + GAP)
            sheet.paste(picture, corner)
        for place, (letter, image) in enumerate((("A", item.a), ("B", item.b))):
            region = region_on(workspace, image, item.concept) if marks else ()
            photo = Pictures(workspace.photos, image).view("plain", max(width, PHOTO), region)
            left = left_of_a + place * (width + 40)
            pen.text((left - 6, middle), letter, "black", FONT, "rm")
            sheet.paste(photo, (left, middle - photo.height // 2))
    return sheet


def write_sheets(workspace: Workspace, folder: Path, count: int, marks: bool) -> None:
    """Write the sheets, and beside their folder the key."""
    items = list(enumerate(choose_items(workspace, count), start=1))
    (folder / "sheets").mkdir(parents=True)
    for page, start in enumerate(range(0, len(items), ITEMS_A_SHEET), start=1):
        sheet = draw_sheet(workspace, dict(items[start : start + ITEMS_A_SHEET]), marks)
        sheet.save(folder / "sheets" / f"{page:02}.png")
    key = pd.DataFrame({"item": number, **item._asdict()} for number, item in items)
    for rule in RULES:
        key[rule.__name__] = [rule(workspace, item) for _, item in items]
    key.to_csv(folder / "key.csv", index=False)
    print(f"Wrote {len(items)} items.")


def score(folders: list[Path]) -> None:
    """Print the share of right answers: by folder, by the bar's rank, in all, and by each rule."""
    tables = []
    for folder in folders:
        key = pd.read_csv(folder / "key.csv", index_col="item")
        given = pd.read_csv(folder / "answers.csv", index_col="item").answer.str.strip().str.upper()
        if sorted(given.index) != list(key.index) or not given.isin(["A", "B"]).all():
            sys.exit(f"{folder / 'answers.csv'} must answer every item once, with A or B.")
        tables.append(key.assign(right=key.answer == given[key.index], folder=folder.name))
    table = pd.concat(tables)
    ranks = ((f"Bar {rank}", rows) for rank, rows in table.groupby("rank"))
    names = [rule.__name__ for rule in RULES]
    rules = ((f"Rule {n}", table.assign(right=table[n] == table.answer)) for n in names)
    for title, rows in (*table.groupby("folder"), *ranks, ("All", table), *rules):
        right = int(rows.right.sum())
        low, high = binomtest(right, len(rows)).proportion_ci(method="wilson")
        print(f"{title}: {right} of {len(rows)}, {right / len(rows):.0%} [{low:.0%}, {high:.0%}]")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["sheets" | "marked" as kind, workspace, folder, *count]:
            items = int(count[0]) if count else 72
            write_sheets(Workspace(Path(workspace)), Path(folder), items, kind == "marked")
        case ["score", *folders] if folders:
            score(list(map(Path, folders)))
        case _:
            sys.exit(__doc__)
