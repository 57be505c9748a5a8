"""The arms that a designer can choose, and how they are written: METHOD:K+OPTION."""

from collections.abc import Sequence
from dataclasses import dataclass

from explorer.errors import UserError
from explorer.methods.base import Method
from explorer.methods.controls import RANDOM
from explorer.methods.registry import METHODS, method_named
from explorer.methods.spec import DEFAULT_K, BankSpec
from explorer.study.study import NO_EXPLANATION

CONTRAST, NAMES, NO_TOTALS, NO_NUMBERS = "contrast", "names", "no-totals", "no-numbers"
OPTIONS = {
    CONTRAST: "contrast card",
    NAMES: "named concepts",
    NO_TOTALS: "no totals",
    NO_NUMBERS: "no numbers",
}
SUGGESTED_ARMS = (f"craft:5+{NO_TOTALS}", f"pursuit:5+{NO_TOTALS}", NO_EXPLANATION)
MAX_ARMS = 20


@dataclass(frozen=True)
class ArmChoice:
    """An arm as a designer chooses it: a bank, and how its cards are drawn.

    The arm without explanations has no `spec`. `options` are in the order of `OPTIONS`.
    """

    spec: BankSpec | None
    options: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        """Return the arm as it is written, such as craft:5+no-totals."""
        if not self.spec:
            return NO_EXPLANATION
        return "+".join([f"{self.spec.method.name}:{self.spec.k}", *self.options])

    @property
    def title(self) -> str:
        """Return the arm in words, for tables and menus."""
        if not self.spec:
            return "No explanation"
        kind = "Random concepts" if self.spec.method == RANDOM else self.spec.method.title
        return ", ".join([kind, f"K = {self.spec.k}", *(OPTIONS[name] for name in self.options)])


def shows_totals(options: Sequence[str]) -> bool:
    """Return whether an arm with these options prints each card's total."""
    return NO_TOTALS not in options and NO_NUMBERS not in options


def parse_arms(texts: Sequence[str], methods: Sequence[Method] = METHODS) -> list[ArmChoice]:
    """Return the arms that these texts name, refusing repeats and nonsense."""
    arms = [_parse_arm(text, methods) for text in texts if text.strip()]
    if not 1 <= len(arms) <= MAX_ARMS:
        raise UserError(f"`arms` lists {len(arms)}; give 1 to {MAX_ARMS}, such as craft:5,none.")
    for arm in arms:
        if arms.count(arm) > 1:
            raise UserError(f"`arms` has “{arm.title}” twice; remove one.")
    return arms


def _parse_arm(text: str, methods: Sequence[Method]) -> ArmChoice:
    bank, *given = (part.strip() for part in text.lower().split("+"))
    name, _, k = (part.strip() for part in bank.partition(":"))
    if name == NO_EXPLANATION and not k and not given:
        return ArmChoice(None)
    if name == NO_EXPLANATION or (k and not (k.isdecimal() and len(k) < 9)):
        raise UserError(f"The arm {text!r} makes no sense; write it as craft:5 or none.")
    options = {"-".join(option.replace("_", " ").split()) for option in given}
    if unknown := sorted(options - OPTIONS.keys()):
        raise UserError(
            f"The arm {text!r} has an unknown option {unknown[0]!r}; choose from "
            f"{', '.join(OPTIONS)}."
        )
    if NO_NUMBERS in options:
        options.discard(NO_TOTALS)
    method = method_named(name, methods)
    if CONTRAST in options and method.scope != "shared":
        raise UserError(
            f"A contrast card needs concepts that all classes share, and {method.title}'s are not; "
            "choose Pursuit or SAE."
        )
    spec = BankSpec(method, int(k or DEFAULT_K))
    return ArmChoice(spec, tuple(option for option in OPTIONS if option in options))
