"""Airplanes and helicopters: about 100 units long, facing right, centred on the origin."""

from numpy.random import Generator

from explorer.data.datasets.sample import parts
from explorer.data.datasets.sample.canvas import Canvas
from explorer.data.datasets.sample.colours import INK, NAVY, Livery, shaded
from explorer.data.datasets.sample.shapes import box, ellipse, polygon, rod, rounded


def airliner(canvas: Canvas, livery: Livery, random: Generator) -> None:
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
