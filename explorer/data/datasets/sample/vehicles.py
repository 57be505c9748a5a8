"""The designs of aircraft, boats and road vehicles. Each function draws one on a canvas."""

import numpy as np
from numpy.random import Generator

from explorer.data.datasets.sample import parts
from explorer.data.datasets.sample.canvas import (
    CORAL,
    CREAM,
    INK,
    NAVY,
    STEEL,
    WHITE,
    WOOD,
    Canvas,
    Livery,
    box,
    circle,
    ellipse,
    mix,
    polygon,
    rod,
    rounded,
    shaded,
)


def airliner(canvas: Canvas, livery: Livery, random: Generator) -> None:
    """Draw an airliner."""
    canvas.parts["wings"] += 1
    girth, sweep, span = random.uniform((6, 12, 20), (8.5, 24, 27))
    far_wing = rounded((14, 0, 0), (2 - sweep, span - 3, 2), (-4 - sweep, span - 3, 1), (-5, 0, 0))
    canvas.fill(shaded(livery.wing, 0.15), far_wing)
    fin = rounded((-27, girth - 1, 0), (-43, girth + 17, 2), (-50, girth + 17, 1), (-45, 3, 0))
    canvas.fill(livery.fin, fin)
    body = rounded(
        (-49, girth, 2), (38, girth, 12), (54, -girth * 0.4, 9), (38, -girth, 9),
        (-24, -girth, 14), (-49, girth - 4, 2),
    )  # fmt: skip
    parts.panel(canvas, body, livery.body, -girth * 0.5)
    canvas.fill_within(body, livery.trim, parts.band(-girth * 0.5, -girth * 0.22))
    cabin = parts.portholes(-24, 29, girth * 0.3, int(random.integers(8, 13)), 1.35)
    parts.glaze(
        canvas, livery.glass, *cabin, box(36, girth * 0.15, 55, girth * 0.62, 1.5), within=body
    )
    wing = rounded((15, -2, 2), (-sweep, -span, 2), (-7 - sweep, -span, 1), (-7, -2, 2))
    tailplane = rounded((-34, 4, 1), (-46, -5, 1), (-51, -5, 1), (-44, 4, 1))
    engine = canvas.at(11 - sweep / 2, -span / 2 - 2)
    engine.fill(livery.fin, rounded((-6, 2, 1), (8, 3.6, 2), (8, -3.6, 2), (-6, -2, 1)))
    engine.fill(INK, ellipse(7.4, 0, 1.1, 2.9))
    canvas.fill(livery.wing, wing, tailplane)


def light_plane(canvas: Canvas, livery: Livery, random: Generator) -> None:
    """Draw a light plane."""
    canvas.parts["wings"] += 1
    girth, fin_height, roof = random.uniform((6.5, 17, 13), (8.5, 23, 16))
    _undercarriage(canvas, livery, random, -girth)
    fin = rounded((-28, 3, 0), (-41, fin_height, 4), (-49, fin_height, 3), (-46, 0, 0))
    canvas.fill(livery.fin, fin)
    body = rounded(
        (-47, 4, 2), (-12, 7, 5), (0, roof, 5), (18, roof, 4), (26, 6, 1), (43, 5, 5),
        (43, 1 - girth, 5), (2, -girth - 1, 18), (-47, -1, 2),
    )  # fmt: skip
    parts.panel(canvas, body, livery.body, 3 - girth)
    canvas.fill_within(body, livery.trim, parts.band(0, 2.2))
    parts.glaze(
        canvas,
        livery.glass,
        rounded((-5, 6, 1), (1, roof - 3, 2), (8, roof - 3, 1), (8, 6, 1)),
        rounded((10, 6, 1), (10, roof - 3, 1), (18, roof - 3, 1), (23, 6, 1)),
    )
    canvas.fill(livery.wing, ellipse(-41, 2, 9, 1.6))
    if random.random() < 0.5:
        canvas.fill(INK, rod((12, -3), (2, roof), 1), rod((12, -3), (17, roof), 1))
        wing = rounded((-16, roof - 1, 1), (16, roof + 5, 14), (27, roof - 1, 4))
    else:
        wing = rounded((23, -2, 2), (7, -23, 5), (-4, -23, 4), (0, -2, 2))
    canvas.fill(livery.wing, wing)
    parts.propeller(canvas, 44.5, -0.5, random.uniform(12, 16), livery.fin)


def biplane(canvas: Canvas, livery: Livery, random: Generator) -> None:
    """Draw a biplane."""
    canvas.parts["wings"] += 1
    girth, upper, chord = random.uniform((6.5, 16, 17), (8.5, 20, 22))
    _undercarriage(canvas, livery, random, -girth)
    canvas.fill(livery.fin, rounded((-29, 2, 0), (-39, 20, 8), (-50, 19, 7), (-46, -1, 2)))
    canvas.fill(NAVY, ellipse(-8, girth - 1, 8, 6))
    body = rounded((-47, 3, 2), (8, girth + 1, 20), (42, girth, 6), (42, -girth, 6),
                   (8, -girth - 1, 20), (-47, -2, 2))  # fmt: skip
    parts.panel(canvas, body, livery.body, 3 - girth)
    canvas.fill_within(body, livery.wing, box(34, -12, 45, 12), box(-26, -12, -22, 12))
    canvas.fill(INK, *(rod((x, -5), (x + 3, upper), 1.1) for x in (4, 22)))
    canvas.fill(INK, rod((4, -5), (25, upper), 0.5), rod((22, -5), (7, upper), 0.5))
    wings = ellipse(15, upper, chord, 2.6), ellipse(11, -5, chord - 2, 2.6)
    canvas.fill(livery.wing, *wings, ellipse(-41, 1, 9, 1.6))
    parts.propeller(canvas, 43.5, 0, random.uniform(13, 17), livery.body)


def light_helicopter(canvas: Canvas, livery: Livery, random: Generator) -> None:
    """Draw a light helicopter."""
    width, height = random.uniform((19, 11), (24, 14.5))
    _skids(canvas, -height + 2)
    _tail(canvas, livery, random, root=3.5)
    _main_rotor(canvas, livery, random, height)
    cabin = ellipse(14, -1, width, height)
    parts.panel(canvas, cabin, livery.body, -height * 0.65)
    canvas.fill_within(cabin, livery.trim, parts.band(-height * 0.65, -height * 0.45))
    canopy, door = box(20, -3.5, 50, 25, 6), box(7, -1.5, 17.5, height - 5, 2.5)
    parts.glaze(canvas, livery.glass, canopy, door, within=cabin)


def utility_helicopter(canvas: Canvas, livery: Livery, random: Generator) -> None:
    """Draw a utility helicopter."""
    nose, height = random.uniform((41, 8.5), (48, 11.5))
    if random.random() < 0.5:
        _skids(canvas, 1 - height)
    else:
        for x in (-1, 29):
            parts.landing_wheel(canvas, x, -5, -height - 4)
    _tail(canvas, livery, random, root=5.5)
    _main_rotor(canvas, livery, random, height)
    cabin = rounded(
        (-18, height - 2, 4), (-4, height, 5), (nose - 15, height, 9), (nose + 2, -5, 7),
        (nose - 7, -height, 7), (-5, -height, 9), (-18, 0, 5),
    )  # fmt: skip
    parts.panel(canvas, cabin, livery.body, 3 - height)
    canvas.fill_within(cabin, livery.trim, parts.band(3 - height, 5.4 - height))
    side = parts.windows(-3, 0, nose - 20, height - 3, int(random.integers(2, 4)))
    parts.glaze(canvas, livery.glass, *side, box(nose - 19, -1, 55, height - 2, 2), within=cabin)


def _main_rotor(canvas: Canvas, livery: Livery, random: Generator, roof: float) -> None:
    hub = roof + random.uniform(6, 9)
    canvas.fill(INK, rod((11, roof), (11, hub), 2))
    canvas.fill(livery.wing, box(0, roof - 6, 19, roof + 3, 4))
    parts.rotor(canvas, 11, hub, random.uniform(33, 42), random.uniform(-4, 3))


def _tail(canvas: Canvas, livery: Livery, random: Generator, root: float) -> None:
    end, rise = random.uniform((-46, 3), (-39, 8))
    canvas.fill(
        livery.body, polygon((0, 3 + root), (end, rise + 1.4), (end, rise - 1.4), (0, 1 - root))
    )
    tip = canvas.at(end, rise)
    fin = rounded((5, 0, 1), (-2, 13, 2), (-6, 13, 1), (-2, 0, 1), (-4, -7, 1), (-1, -7, 1))
    tip.fill(livery.fin, fin)
    parts.tail_rotor(tip, -1, 3, int(random.integers(2, 5)), random.uniform(0, 180))


def _skids(canvas: Canvas, belly: float) -> None:
    canvas.parts["skids"] += 1
    y = belly - 8
    struts = rod((6, belly + 3), (3, y), 1.4), rod((22, belly + 3), (25, y), 1.4)
    canvas.fill(INK, *struts, rod((-6, y), (33, y), 1.7), rod((33, y), (37, y + 2.5), 1.7))


def _undercarriage(canvas: Canvas, livery: Livery, random: Generator, belly: float) -> None:
    if random.random() < 0.35:
        y = belly - 8
        canvas.fill(INK, rod((6, belly + 2), (3, y), 1.3), rod((23, belly + 2), (26, y), 1.3))
        pontoon = rounded((-12, y + 1, 1), (42, y + 1, 2), (32, y - 4, 7), (6, y - 4, 8))
        canvas.fill(livery.fin, pontoon)
    else:
        parts.landing_wheel(canvas, 27, belly + 2, belly - 7)
        parts.landing_wheel(canvas, 8, belly + 2, belly - 7)


def sailing_boat(canvas: Canvas, livery: Livery, random: Generator) -> None:
    """Draw a sailing boat."""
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
    """Draw a trawler."""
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
    """Draw a ferry."""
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


def saloon(canvas: Canvas, livery: Livery, random: Generator) -> None:
    """Draw a saloon car."""
    waist, cabin, boot, curve = random.uniform((17, 11, 8, 4), (20, 15, 15, 11))
    _car(canvas, livery, random, waist, waist + cabin, boot=boot, rake=10, curve=curve)


def estate_car(canvas: Canvas, livery: Livery, random: Generator) -> None:
    """Draw an estate car."""
    waist, cabin, rake = random.uniform((19, 12, 3), (23, 15, 9))
    roof = waist + cabin
    if random.random() < 0.5:
        canvas.fill(INK, *(rod((x, roof), (x, roof + 2), 1.2) for x in (-24, 0)))
        canvas.fill(livery.trim, box(-28, roof + 1.5, 4, roof + random.uniform(4, 8), 3))
    _car(canvas, livery, random, waist, roof, boot=1, rake=rake, curve=4)


def city_bus(canvas: Canvas, livery: Livery, random: Generator) -> None:
    """Draw a city bus."""
    _bus(canvas, livery, random, end=49, roof=random.uniform(33, 39), decks=1)


def double_decker(canvas: Canvas, livery: Livery, random: Generator) -> None:
    """Draw a double-decker bus."""
    _bus(canvas, livery, random, end=random.uniform(42, 47), roof=random.uniform(48, 52), decks=2)


def minibus(canvas: Canvas, livery: Livery, random: Generator) -> None:
    """Draw a minibus."""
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
    """Draw a box truck."""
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
    """Draw a tanker truck."""
    front, top = random.uniform((14, 32), (23, 38))
    canvas.fill(INK, box(-20, top - 1, -10, top + 2.5, 1))
    tank = box(-49, 13, front, top, 11)
    parts.panel(canvas, tank, mix(STEEL, CREAM, 0.6), 19)
    canvas.fill_within(tank, livery.body, *(box(x, 0, x + 3, 50) for x in (-36, front - 16)))
    _cab_and_chassis(canvas, livery, random, front + 2)


def tipper(canvas: Canvas, livery: Livery, random: Generator) -> None:
    """Draw a tipper truck."""
    front, top, heap = random.uniform((12, 27, 12), (21, 32, 20))
    canvas.fill(WOOD, rounded((-46, top - 1, 0), (-16, top + heap, 14), (front - 2, top - 1, 0)))
    skip = rounded((-43, 13, 2), (-50, top, 1), (front, top, 1), (front, 13, 1))
    parts.panel(canvas, skip, livery.trim, 16)
    ribs = [rod((x, 18), (x, top - 3), 1.6) for x in np.linspace(-38, front - 6, 5)]
    canvas.fill(shaded(livery.trim), *ribs, rod((-50, top), (front, top), 2))
    _cab_and_chassis(canvas, livery, random, front + 2)


def pickup(canvas: Canvas, livery: Livery, random: Generator) -> None:
    """Draw a pickup truck."""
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
