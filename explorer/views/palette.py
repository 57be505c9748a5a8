"""Colours that read on light and dark backgrounds, and with the common colour blindnesses."""

# Okabe and Ito's seven (the yellow darkened, to show on white), and two of Paul Tol's.
CONCEPT_COLOURS = (
    "#0077BB",
    "#E69F00",
    "#009E73",
    "#CC79A7",
    "#56B4E9",
    "#D55E00",
    "#DDCC3A",
    "#AA3377",
    "#8A8A2B",
)
MODEL = "#7B8497"
SURROGATE = "#6E5BEA"
SECOND_SURROGATE = "#B9AFFA"
NEUTRAL = "#A9AFBC"
GUIDE = "rgba(128, 134, 150, 0.7)"


def with_alpha(colour: str, alpha: float) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red}, {green}, {blue}, {alpha})"
