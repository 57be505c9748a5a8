"""The palettes of the landscapes and the liveries of the vehicles."""

from dataclasses import dataclass
from typing import TypeAlias

Colour: TypeAlias = tuple[int, int, int]


def _colours(codes: str) -> list[Colour]:
    return [(red, green, blue) for red, green, blue in map(bytes.fromhex, codes.split())]


INK, STEEL, GLASS, CREAM, WHITE = _colours("263049 B9C3D1 C4E7F2 FCF6EA FFFFFF")
CORAL, ORANGE, AMBER, TEAL, BLUE, NAVY, BERRY = _colours(
    "E85A4F F2843C F7B733 12908A 2F73C9 2E4A7D B8436B"
)
LAMP, WOOD = _colours("FFE9A3 8A5F4D")


def mix(colour: Colour, other: Colour, share: float) -> Colour:
    red, green, blue = (round(a + (b - a) * share) for a, b in zip(colour, other, strict=True))
    return red, green, blue


def shaded(colour: Colour, share: float = 0.2) -> Colour:
    return mix(colour, INK, share)


@dataclass(frozen=True)
class Palette:
    zenith: Colour
    haze: Colour
    sun: Colour
    cloud: Colour
    hills: Colour
    water: Colour
    road: Colour
    verge: Colour
    leaves: Colour


PALETTES = {
    "noon": Palette(*_colours("7CC3EA E0F3F6 FFF4C7 FFFFFF 74ABB0 72BEDA 707C94 94C78E 3F9173")),
    "dawn": Palette(*_colours("B4BDE8 FFE3D0 FFF8E6 FFF5EF 9A94C2 A4B9DE 77759A 9CBBA0 53897F")),
    "sunset": Palette(*_colours("F4A795 FFE5B4 FFF7DC FFF0DF B5839D E5AFA5 7C6988 A68399 6B5580")),
    "spring": Palette(*_colours("9DDBD6 F5F8DF FFFDF0 FFFFFF 7BB79B 83CBC8 74848F B3D38A 4E9D6C")),
    "autumn": Palette(*_colours("A9D3DC FDEFD0 FFFBEA FFFCF4 CDA27F 8FC2C6 837C86 E3C37F CF7A45")),
    "winter": Palette(*_colours("A5C4E4 EDF3FA FFFFFF FFFFFF 8BA5C8 9CC3DF 76839F EDF3F9 4B7F8A")),
    "dusk": Palette(*_colours("7D86C6 F3C6CC FFF1DC EEDFF0 7B76B0 9C9DD0 666891 6F8FA2 3F6479")),
}


@dataclass(frozen=True)
class Livery:
    body: Colour
    trim: Colour

    @property
    def glass(self) -> Colour:
        """Dark on light paint and light on dark, so that windows always show."""
        return mix(NAVY, BLUE, 0.25) if self.body in (CREAM, AMBER) else GLASS

    @property
    def fin(self) -> Colour:
        """Never cream, which is lost against clouds."""
        return self.body if self.trim == CREAM else self.trim

    @property
    def wing(self) -> Colour:
        return shaded(self.body, 0.3)


LIVERIES = (
    Livery(CORAL, CREAM),
    Livery(ORANGE, CREAM),
    Livery(AMBER, NAVY),
    Livery(TEAL, CREAM),
    Livery(TEAL, AMBER),
    Livery(BLUE, CREAM),
    Livery(NAVY, AMBER),
    Livery(BERRY, CREAM),
    Livery(CREAM, CORAL),
    Livery(CREAM, TEAL),
)
SKY_LIVERIES = tuple(livery for livery in LIVERIES if livery.body != CREAM)
