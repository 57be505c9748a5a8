"""Boats: about 100 units long, facing right, with the waterline at y = 0."""

from numpy.random import Generator

from explorer.data.datasets.sample import parts
from explorer.data.datasets.sample.canvas import Canvas
from explorer.data.datasets.sample.colours import (
    CORAL,
    CREAM,
    INK,
    NAVY,
    WHITE,
    WOOD,
    Livery,
    shaded,
)
from explorer.data.datasets.sample.shapes import box, circle, polygon, rod, rounded


def sailing_boat(canvas: Canvas, livery: Livery, random: Generator) -> None:
    mast, top, deck = random.uniform((-3, 56, 8), (7, 68, 11))
    boom = deck + 7
    mainsail = rounded(
        (mast - 2, top - 2, 0), (mast - 2, boom, 0), (-37, boom, 0), (-24, top * 0.7, 30)
    )
    canvas.fill(CREAM, mainsail)
    stripe = random.uniform(24, 34)
    canvas.fill_within(mainsail, shaded(livery.body, 0.05), parts.band(stripe, stripe + 5))
    jib = rounded(
        (mast + 2, top - 6, 0), (mast + 4, boom - 2, 0), (41, boom - 3, 0), (29, top * 0.6, 30)
    )
    canvas.fill(livery.trim, jib)
    canvas.fill(
        WOOD, rod((mast, deck), (mast, top + 4), 1.5), rod((mast, boom - 1), (-38, boom - 1), 1.4)
    )
    _pennant(canvas, mast, top + 4)
    canvas.fill(shaded(CREAM, 0.08), box(-20, deck - 3, 12, deck + 3.5, 3))
    _hull(canvas, livery, 44, deck, sheer=2)


def trawler(canvas: Canvas, livery: Livery, random: Generator) -> None:
    cabin, deck, height, mast = random.uniform((-22, 10, 17, 38), (-8, 13, 22, 50))
    roof = deck + height
    canvas.fill(
        INK, rod((27, mast - 4), (45, deck + 6), 0.5), rod((27, mast - 4), (cabin + 22, roof), 0.5)
    )
    canvas.fill(WOOD, rod((27, deck), (27, mast), 1.6), rod((22, mast - 11), (32, mast - 11), 1.1))
    _pennant(canvas, 27, mast)
    _funnel(canvas, livery, cabin - 7, deck + 6, height)
    canvas.fill(shaded(CREAM, 0.08), box(cabin - 17, deck - 2, cabin + 2, deck + 9, 2))
    canvas.fill(CREAM, box(cabin, deck - 2, cabin + 25, roof, 1))
    parts.glaze(canvas, NAVY, *parts.windows(cabin + 2.5, roof - 9, cabin + 24, roof - 3, 3))
    canvas.fill(shaded(livery.body), rod((cabin - 1, roof), (cabin + 27, roof), 2.4))
    _hull(canvas, livery, 47, deck, sheer=7)
    for x in (-28, -12, 4)[: random.integers(1, 4)]:
        canvas.fill(WHITE, circle(x, deck - 4, 3.2))
        canvas.fill(shaded(livery.body, 0.4), circle(x, deck - 4, 1.7))


def ferry(canvas: Canvas, livery: Livery, random: Generator) -> None:
    deck, storey, step = random.uniform((10, 8, 6), (13, 10, 10))
    decks = int(random.integers(2, 4))
    top = deck + decks * storey
    _funnel(canvas, livery, random.uniform(-16, -6), top - 1, 11)
    canvas.fill(INK, rod((7, top), (7, top + 11), 0.9))
    _pennant(canvas, 7, top + 11)
    for level in range(decks):
        back, front, floor = -40 + level * step, 34 - level * step, deck + level * storey
        ceiling = floor + storey
        canvas.fill(
            CREAM, polygon((back, floor), (front + 3, floor), (front - 2, ceiling), (back, ceiling))
        )
        parts.glaze(
            canvas,
            NAVY,
            *parts.windows(back + 3, floor + 3, front - 2, ceiling - 2.2, 8 - 2 * level),
        )
        canvas.fill(shaded(livery.body, 0.15), rod((back - 2, ceiling), (front - 1, ceiling), 1.3))
    _hull(canvas, livery, 50, deck + 0.5, sheer=3)
    parts.glaze(canvas, livery.glass, *parts.portholes(-30, 28, deck * 0.55, 7, 1.3))


def _hull(canvas: Canvas, livery: Livery, bow: float, deck: float, sheer: float) -> None:
    canvas.parts["hull"] += 1
    stern = 3 - bow
    hull = rounded(
        (stern, deck, 1), (10, deck, 20), (bow, deck + sheer, 1), (bow - 12, 0, 4),
        (stern + 5, 0, 4),
    )  # fmt: skip
    canvas.fill(shaded(livery.body, 0.5), rod((stern + 9, -3), (bow - 18, -3), 2), opacity=0.25)
    canvas.fill(livery.body, hull)
    canvas.fill_within(hull, livery.trim, parts.band(0, 3))
    wake = rod((stern - 4, 0), (bow - 7, 0), 1.4), rod((stern - 9, -3), (stern + 3, -3), 1)
    canvas.fill(WHITE, *wake, opacity=0.85)


def _funnel(canvas: Canvas, livery: Livery, x: float, base: float, height: float) -> None:
    funnel = canvas.at(x, base, degrees=6)
    funnel.fill(livery.body, box(-4, -1, 4, height))
    funnel.fill(livery.trim, box(-4, height - 6, 4, height - 2))
    funnel.fill(INK, box(-4.2, height - 2.5, 4.2, height + 0.3, 0.8))


def _pennant(canvas: Canvas, x: float, top: float) -> None:
    canvas.fill(CORAL, polygon((x, top), (x - 8, top - 2), (x, top - 4)))
