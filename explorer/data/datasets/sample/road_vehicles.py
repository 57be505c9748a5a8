"""Cars, buses and trucks: at most 100 units long, facing right, standing on y = 0."""

import numpy as np
from numpy.random import Generator

from explorer.data.datasets.sample import parts
from explorer.data.datasets.sample.canvas import Canvas
from explorer.data.datasets.sample.colours import CREAM, INK, STEEL, WOOD, Livery, mix, shaded
from explorer.data.datasets.sample.shapes import box, circle, polygon, rod, rounded


def saloon(canvas: Canvas, livery: Livery, random: Generator) -> None:
    waist, cabin, boot, curve = random.uniform((17, 11, 8, 4), (20, 15, 15, 11))
    _car(canvas, livery, random, waist, waist + cabin, boot=boot, rake=10, curve=curve)


def estate_car(canvas: Canvas, livery: Livery, random: Generator) -> None:
    waist, cabin, rake = random.uniform((19, 12, 3), (23, 15, 9))
    roof = waist + cabin
    if random.random() < 0.5:
        canvas.fill(INK, *(rod((x, roof), (x, roof + 2), 1.2) for x in (-24, 0)))
        canvas.fill(livery.trim, box(-28, roof + 1.5, 4, roof + random.uniform(4, 8), 3))
    _car(canvas, livery, random, waist, roof, boot=1, rake=rake, curve=4)


def city_bus(canvas: Canvas, livery: Livery, random: Generator) -> None:
    _bus(canvas, livery, random, end=49, roof=random.uniform(33, 39), decks=1)


def double_decker(canvas: Canvas, livery: Livery, random: Generator) -> None:
    _bus(canvas, livery, random, end=random.uniform(42, 47), roof=random.uniform(48, 52), decks=2)


def minibus(canvas: Canvas, livery: Livery, random: Generator) -> None:
    end, roof, bonnet = random.uniform((41, 33, 7), (49, 38, 15))
    screen, waist = end - bonnet, 21
    body = rounded(
        (-end, 6, 2), (-end, roof, 5), (screen - 5, roof, 4), (screen, waist, 1),
        (end, waist - 2, 4), (end, 6, 2),
    )  # fmt: skip
    parts.panel(canvas, body, livery.body, 10)
    canvas.fill_within(body, livery.trim, parts.band(16, 18.4))
    side = parts.windows(3 - end, waist + 1, screen - 15, roof - 4, int(random.integers(3, 6)))
    driver = rounded(
        (screen - 14, waist, 1), (screen - 14, roof - 4, 1), (screen - 6.5, roof - 4, 2),
        (screen - 2.5, waist, 1),
    )  # fmt: skip
    parts.glaze(canvas, livery.glass, *side, driver)
    parts.lights(canvas, -end, end, 12)
    parts.bumpers(canvas, -end, end, 7.5)
    parts.road_wheels(canvas, body, livery.body, 7, 18 - end, end - 16)


def box_truck(canvas: Canvas, livery: Livery, random: Generator) -> None:
    front, top = random.uniform((14, 37), (24, 47))
    load = box(-48, 13, front, top, 2)
    parts.panel(canvas, load, livery.trim, 16)
    if random.random() < 0.5:
        canvas.fill_within(load, livery.body, parts.band(22, 27), parts.band(29, 30.5))
    else:
        ribs = [rod((x, 19), (x, top - 4), 1.1) for x in np.linspace(-43, front - 5, 9)]
        canvas.fill(shaded(livery.trim, 0.15), *ribs)
    _cab_and_chassis(canvas, livery, random, front + 2)


def tanker(canvas: Canvas, livery: Livery, random: Generator) -> None:
    front, top = random.uniform((14, 32), (23, 38))
    canvas.fill(INK, box(-20, top - 1, -10, top + 2.5, 1))
    tank = box(-49, 13, front, top, 11)
    parts.panel(canvas, tank, mix(STEEL, CREAM, 0.6), 19)
    canvas.fill_within(tank, livery.body, *(box(x, 0, x + 3, 50) for x in (-36, front - 16)))
    _cab_and_chassis(canvas, livery, random, front + 2)


def tipper(canvas: Canvas, livery: Livery, random: Generator) -> None:
    front, top, heap = random.uniform((12, 27, 12), (21, 32, 20))
    canvas.fill(WOOD, rounded((-46, top - 1, 0), (-16, top + heap, 14), (front - 2, top - 1, 0)))
    skip = rounded((-43, 13, 2), (-50, top, 1), (front, top, 1), (front, 13, 1))
    parts.panel(canvas, skip, livery.trim, 16)
    ribs = [rod((x, 18), (x, top - 3), 1.6) for x in np.linspace(-38, front - 6, 5)]
    canvas.fill(shaded(livery.trim), *ribs, rod((-50, top), (front, top), 2))
    _cab_and_chassis(canvas, livery, random, front + 2)


def pickup(canvas: Canvas, livery: Livery, random: Generator) -> None:
    waist, cabin, back = random.uniform((20, 12, -14), (23, 15, -4))
    roof = waist + cabin
    for left in (-42, -28)[: random.integers(3)]:
        canvas.fill(
            mix(WOOD, CREAM, 0.35), box(left, 15, left + 12, waist + random.uniform(5, 11), 1)
        )
    body = rounded(
        (-46, 7, 2), (-46, waist, 1), (back, waist, 0), (back + 1, roof, 3), (16, roof, 4),
        (25, waist, 1), (46, waist - 2, 5), (46, 7, 2),
    )  # fmt: skip
    parts.panel(canvas, body, livery.body, 11)
    canvas.fill_within(body, livery.trim, parts.band(waist - 5.5, waist - 4))
    window = rounded(
        (back + 4, waist, 1), (back + 4, roof - 2.5, 2), (14.5, roof - 2.5, 2), (22, waist, 1)
    )
    parts.glaze(canvas, livery.glass, window)
    parts.lights(canvas, -46, 46, waist - 8)
    parts.bumpers(canvas, -46, 46, 8.5)
    parts.road_wheels(canvas, body, livery.body, 8, -28, 29)


def _car(
    canvas: Canvas,
    livery: Livery,
    random: Generator,
    waist: float,
    roof: float,
    *,
    boot: float,
    rake: float,
    curve: float,
) -> None:
    """`boot` is the length behind the cabin, and `rake` how far the rear window leans."""
    end, screen, radius = random.uniform((39, 19, 7), (45, 25, 8.4))
    back = boot - end
    cabin = rounded(
        (back, waist - 2, 0), (back + rake, roof, curve), (screen - 12, roof, curve),
        (screen + 2, waist - 2, 0),
    )  # fmt: skip
    canvas.fill(livery.trim if random.random() < 0.3 else livery.body, cabin)
    glazing = rounded(
        (back + 4, waist, 1), (back + rake + 2, roof - 2.4, curve * 0.8),
        (screen - 13, roof - 2.4, curve * 0.8), (screen - 3, waist, 1),
    )  # fmt: skip
    pillar = (back + rake + screen - 10) / 2
    panes = box(-50, 0, pillar - 1, 50), box(pillar + 1, 0, 50, 50)
    parts.glaze(canvas, livery.glass, *panes, within=glazing)
    body = rounded(
        (-end, 6, 2), (-end, waist, 4), (screen, waist, 3), (end, waist - 2.5, 7), (end, 6, 2)
    )  # fmt: skip
    parts.panel(canvas, body, livery.body, 9.5)
    handles = [rod((x, waist - 3), (x + 3, waist - 3), 1) for x in (pillar - 9, pillar + 3)]
    canvas.fill(shaded(livery.body, 0.45), *handles, rod((pillar, 8), (pillar, waist - 1), 0.45))
    parts.lights(canvas, -end, end - 0.4, waist - 8)
    parts.bumpers(canvas, -end, end, 7.5)
    parts.road_wheels(canvas, body, livery.body, radius, 17 - end, end - 17)


def _bus(
    canvas: Canvas, livery: Livery, random: Generator, *, end: float, roof: float, decks: int
) -> None:
    count = int(random.integers(4, 7))
    sill, lintel = (20, roof - 4) if decks == 1 else (18.5, 28)
    if decks == 1:
        canvas.fill(STEEL, box(-25, roof - 2, random.uniform(-5, 15), roof + 2.5, 2))
    body = rounded(
        (-end, 5, 2), (-end, roof, 5), (end - 1, roof, random.uniform(4, 10)), (end, 5, 2)
    )
    parts.panel(canvas, body, livery.body, 9)
    stripe = parts.band(14.5, 17) if decks == 1 else parts.band(30.5, 33.5)
    canvas.fill_within(body, livery.trim, stripe)
    glazing = parts.windows(3 - end, sill, end - 20, lintel, count)
    glazing += parts.windows(end - 20, 8, end - 7.5, lintel, 2)
    glazing.append(box(end - 7, sill - 2, end + 5, lintel, 1.5))
    if decks == 2:
        glazing += parts.windows(3 - end, 36, end - 2, roof - 4, count + 1)
    parts.glaze(canvas, livery.glass, *glazing, within=body)
    parts.lights(canvas, -end, end, 9.5)
    parts.road_wheels(canvas, body, livery.body, 6.4, 19 - end, end - 29)


def _cab_and_chassis(canvas: Canvas, livery: Livery, random: Generator, back: float) -> None:
    roof, waist = random.uniform(32, 37), 21
    screen = min(back + 24, 48)
    canvas.fill(shaded(STEEL, 0.75), box(-46, 8, 44, 13.2, 1))
    canvas.fill(STEEL, box(-7, 6, 8, 11.5, 2))
    cab = rounded(
        (back, 7, 1), (back, roof, 2), (screen - 5, roof, 4), (screen, waist, 1),
        (49, waist - 2, 3), (49, 7, 2),
    )  # fmt: skip
    parts.panel(canvas, cab, livery.body, 11)
    window = polygon(
        (back + 5, waist + 1),
        (back + 5, roof - 3),
        (screen - 6.5, roof - 3),
        (screen - 3, waist + 1),
    )
    parts.glaze(canvas, livery.glass, window)
    canvas.fill(shaded(livery.body, 0.45), circle(back + 6, waist - 2, 0.9))
    parts.lights(canvas, -47, 49, 11)
    canvas.fill(STEEL, rod((44, 8), (49.5, 8), 2.8))
    rear_axles = (-35, -20) if random.random() < 0.6 else (-29,)
    parts.road_wheels(canvas, cab, livery.body, 7, *rear_axles, 34)
