"""A bank's identity."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, NamedTuple, Self

from explorer.methods.base import Method
from explorer.models.layers import LAST_LAYER

DEFAULT_K = 5
# Enough to draw a curve against K.
CURVE_KS = (1, 2, 3, 5, 10, 15, 20, 30)


class Reference(NamedTuple):
    """A row of a table that is no sum of concepts, and so has scores but no cards."""

    name: str
    title: str
    summary: str


@dataclass(frozen=True)
class BankSpec:
    """All that tells one bank of a workspace from another. It is passed around whole.

    Attributes:
        k: Replaced by the method's own, if it is defined at only one.
        options: Pairs of a name and a value, which the method reads from its source.
        reference: What is scored in place of the bank's sum of concepts, if anything is. The
            layer works out its answers.
    """

    method: Method
    k: int = DEFAULT_K
    _: KW_ONLY
    layer: str = LAST_LAYER
    seed: int = 0
    options: tuple[tuple[str, float | str], ...] = ()
    reference: Reference | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "k", self.method.valid_k(self.k))
        if self.method.layer != LAST_LAYER:
            object.__setattr__(self, "layer", self.method.layer)
        object.__setattr__(self, "options", tuple(sorted(dict(self.options).items())))

    @classmethod
    def varied(cls, method: Method, k: int, variant: Mapping[str, Any]) -> Self:
        """Return the spec whose `variant` this is, after it has been through JSON."""
        options = tuple(variant.get("options", {}).items())
        layer, seed = variant.get("layer", LAST_LAYER), variant.get("seed", 0)
        return cls(method, k, layer=layer, seed=seed, options=options)

    @property
    def name(self) -> str:
        """Return what its row is called in commands and files."""
        return (self.reference or self.method).name

    @property
    def row_title(self) -> str:
        """Return what its row is called in a table."""
        return (self.reference or self.method).title

    @property
    def is_control(self) -> bool:
        """Return whether its row is there to be compared with, and is not ranked."""
        return self.method.is_control or self.reference is not None

    @property
    def bank(self) -> Self:
        """Return the spec of the concepts behind its row."""
        return replace(self, reference=None)

    @property
    def title(self) -> str:
        """Return its name in a sentence, with K and any inner layer."""
        title = f"{self.row_title} at K = {self.k}"
        return f"{title} in {self.layer}" if self.inner else title

    @property
    def variant(self) -> dict[str, Any]:
        """Return those of the layer, seed and options that are not at their defaults."""
        defaults = BankSpec(self.method, self.k).as_header()
        return {name: value for name, value in self.as_header().items() if value != defaults[name]}

    @property
    def stored(self) -> Self:
        """Return the spec under which its concepts, and their names, are kept."""
        # At an inner layer even one dictionary's importances are fitted for each K.
        return self.at(DEFAULT_K) if self.method.one_dictionary and not self.inner else self

    @property
    def inner(self) -> bool:
        """Return whether it is fitted at a named layer, and not on the head's own input."""
        return self.layer != LAST_LAYER

    def at(self, k: int) -> Self:
        """Return the same bank at another K."""
        return replace(self, k=k)

    def as_header(self) -> dict[str, Any]:
        """Return what a stored bank says about itself."""
        return {
            "method": self.method.name,
            "revision": self.method.revision,
            "k": self.k,
            "layer": self.layer,
            "seed": self.seed,
            "options": dict(self.options),
        }
