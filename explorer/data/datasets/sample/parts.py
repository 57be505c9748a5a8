"""The parts that several kinds of vehicle share."""

import numpy as np

from explorer.data.datasets.sample.canvas import (
    CORAL,
    INK,
    LAMP,
    STEEL,
    WHITE,
    Canvas,
    Colour,
    Shape,
    box,
    circle,
    ellipse,
    rod,
    shaded,
)


def panel(canvas: Canvas, outline: Shape, colour: Colour, shade_below: float) -> None:
    """Draw a piece of bodywork, darker along its underside."""
    canvas.fill(colour, outline)
    canvas.fill_within(outline, shaded(colour, 0.16), band(-50, shade_below))


def band(bottom: float, top: float) -> Shape:
    """Return a stripe longer than any vehicle."""
    return box(-60, bottom, 60, top)


def windows(left: float, bottom: float, right: float, top: float, count: int) -> list[Shape]:
    """Return a row of panes that fills this rectangle."""
    pitch, pillar = (right - left) / count, 1.6
    starts = [left + index * pitch for index in range(count)]
    return [box(start, bottom, start + pitch - pillar, top, 1.4) for start in starts]


def glaze(canvas: Canvas, colour: Colour, *panes: Shape, within: Shape | None = None) -> None:
    """Draw these panes as windows."""
    canvas.parts["windows"] += len(panes)
    if within is None:
        canvas.fill(colour, *panes)
    else:
        canvas.fill_within(within, colour, *panes)


def portholes(left: float, right: float, y: float, count: int, radius: float) -> list[Shape]:
    """Return a row of round panes."""
    return [circle(x, y, radius) for x in np.linspace(left, right, count)]


def wheel(canvas: Canvas, x: float, y: float, radius: float) -> None:
    """Draw a wheel around (x, y)."""
    canvas.parts["wheels"] += 1
    canvas.fill(INK, circle(x, y, radius))
    canvas.fill(STEEL, circle(x, y, radius * 0.55))
    canvas.fill(shaded(STEEL, 0.55), circle(x, y, radius * 0.22))


def road_wheels(canvas: Canvas, body: Shape, paint: Colour, radius: float, *axles: float) -> None:
    """Draw wheels that stand on y = 0, each in its arch."""
    canvas.fill_within(body, shaded(paint, 0.6), *(circle(x, radius, radius + 1.4) for x in axles))
    for x in axles:
        wheel(canvas, x, radius, radius)


def lights(canvas: Canvas, back: float, front: float, y: float) -> None:
    """Draw the rear and front lights."""
    canvas.fill(LAMP, box(front - 3.4, y, front + 0.3, y + 2.8, 1.2))
    canvas.fill(shaded(CORAL, 0.1), box(back - 0.3, y, back + 1.8, y + 3.4, 0.8))


def bumpers(canvas: Canvas, back: float, front: float, y: float) -> None:
    """Draw the rear and front bumpers."""
    canvas.fill(STEEL, rod((back, y), (back + 5, y), 2.6), rod((front - 5, y), (front, y), 2.6))


def landing_wheel(canvas: Canvas, x: float, top: float, axle: float) -> None:
    """Draw an aircraft's wheel on its strut."""
    canvas.fill(INK, rod((x - 1, top), (x, axle), 1.3))
    wheel(canvas, x, axle, 3)


def rotor(canvas: Canvas, x: float, y: float, radius: float, degrees: float) -> None:
    """Draw two blades seen from the side, in the blur of their sweep."""
    canvas.parts["rotor"] += 1
    hub = canvas.at(x, y, degrees=degrees)
    hub.fill(WHITE, ellipse(0, 0, radius + 1, radius * 0.09), opacity=0.4)
    hub.fill(INK, rod((-radius, 0), (radius, 0), 0.8), ellipse(0, 0, 2.6, 1.5))
    for side in (-1, 1):
        hub.fill(INK, rod((side * radius * 0.25, 0), (side * radius, 0), 1.7))


def tail_rotor(canvas: Canvas, x: float, y: float, blades: int, degrees: float) -> None:
    """Draw a helicopter's tail rotor."""
    canvas.fill(WHITE, circle(x, y, 8), opacity=0.45)
    for blade in range(blades):
        canvas.at(x, y, degrees=degrees + 360 * blade / blades).fill(INK, ellipse(3.8, 0, 3.8, 0.9))
    canvas.fill(STEEL, circle(x, y, 1.2))


def propeller(canvas: Canvas, x: float, y: float, radius: float, spinner: Colour) -> None:
    """Draw a propeller seen from the side."""
    canvas.parts["propeller"] += 1
    canvas.fill(WHITE, ellipse(x, y, 2.6, radius + 1), opacity=0.45)
    canvas.fill(INK, *(ellipse(x, y + side * radius / 2, 1, radius / 2) for side in (-1, 1)))
    canvas.fill(spinner, ellipse(x + 0.5, y, 2.8, 2))
