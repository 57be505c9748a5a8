"""Colours that read on light and dark backgrounds, and with the common colour blindnesses."""

# For the series of a chart. The first five differ the most.
SERIES_COLOURS = (
    *("#0B6FC2", "#E69F00", "#009E73", "#E377B8", "#22C7E6"),
    *("#C38769", "#8A7A00", "#694B96", "#A55A78"),
    *("#D93A2B", "#8DB814", "#8F5A2B", "#A51E87", "#1F7A1F"),
    *("#FF9687", "#C387FF", "#3CC396", "#6996FF"),
)
MODEL = "#7B8497"
SURROGATE = "#6E5BEA"
SECOND_SURROGATE = "#00838F"
SURROGATES = (SURROGATE, SECOND_SURROGATE)
# A bar that speaks for its class, and one that speaks against it.
FOR, AGAINST = "#159A74", "#E0651A"
NEUTRAL = "#A9AFBC"
GUIDE = "rgba(128, 134, 150, 0.7)"


def with_alpha(colour: str, alpha: float) -> str:
    """Turn a "#RRGGBB" colour into CSS "rgba(...)" with this opacity."""
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red}, {green}, {blue}, {alpha})"
