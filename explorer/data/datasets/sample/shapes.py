"""Closed outlines. A point is the complex number x + iy, so turning a shape is a product."""

from typing import TypeAlias

import numpy as np

from explorer.arrays import Array

Shape: TypeAlias = Array

_CIRCLE = np.exp(2j * np.pi * np.arange(48) / 48)
_HALF_CIRCLE = np.exp(1j * np.pi * np.linspace(-0.5, 0.5, 9))
_STEPS = np.linspace(0, 1, 9)
_BEZIER = np.array([(1 - _STEPS) ** 2, 2 * _STEPS * (1 - _STEPS), _STEPS**2], dtype=complex)


def polygon(*corners: tuple[float, float]) -> Shape:
    return np.array([complex(x, y) for x, y in corners])


def rounded(*corners: tuple[float, float, float]) -> Shape:
    """A polygon of corners (x, y, reach), each curving from `reach` along both its edges."""
    points = [complex(x, y) for x, y, _ in corners]
    controls = []
    for index, (point, (_, _, reach)) in enumerate(zip(points, corners, strict=True)):
        before, after = points[index - 1], points[(index + 1) % len(points)]
        controls.append((_towards(point, before, reach), point, _towards(point, after, reach)))
    return np.ravel(np.array(controls) @ _BEZIER)


def box(left: float, bottom: float, right: float, top: float, reach: float = 0) -> Shape:
    corners = (left, bottom), (right, bottom), (right, top), (left, top)
    return rounded(*((x, y, reach) for x, y in corners)) if reach else polygon(*corners)


def circle(x: float, y: float, radius: float) -> Shape:
    return complex(x, y) + radius * _CIRCLE


def ellipse(x: float, y: float, across: float, up: float) -> Shape:
    return np.asarray(complex(x, y) + across * _CIRCLE.real + 1j * up * _CIRCLE.imag)


def rod(start: tuple[float, float], end: tuple[float, float], width: float) -> Shape:
    """A line with round ends."""
    first, last = complex(*start), complex(*end)
    cap = _HALF_CIRCLE * ((last - first) / abs(last - first) * width / 2)
    return np.concatenate([last + cap, first - cap])


def _towards(point: complex, neighbour: complex, reach: float) -> complex:
    edge = neighbour - point
    return point + edge * min(0.5, reach / abs(edge))
