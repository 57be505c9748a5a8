"""Every method, by name. A line here puts a method on every page, command and shared test."""

from collections.abc import Sequence

from explorer.errors import UserError
from explorer.methods.ace import ACE
from explorer.methods.autoencoders.batch_topk import BATCH_TOPK
from explorer.methods.autoencoders.mp_sae import MP_SAE
from explorer.methods.autoencoders.sae import SAE
from explorer.methods.base import Method
from explorer.methods.cdisco import CDISCO
from explorer.methods.cdisco_released import CDISCO_RELEASED
from explorer.methods.controls import BIAS_ONLY, PERFECT, RANDOM, RANDOM_IMPORTANCE
from explorer.methods.craft import CRAFT
from explorer.methods.cshap import CSHAP
from explorer.methods.exact import EXACT
from explorer.methods.humcd import HUMCD
from explorer.methods.ice import ICE
from explorer.methods.mcd import MCD
from explorer.methods.pursuit import PURSUIT

METHODS: tuple[Method, ...] = (
    CDISCO,
    CDISCO_RELEASED,
    ICE,
    CRAFT,
    CSHAP,
    MCD,
    HUMCD,
    SAE,
    ACE,
    BATCH_TOPK,
    MP_SAE,
    PURSUIT,
    EXACT,
)
CONTROLS: tuple[Method, ...] = (PERFECT, RANDOM_IMPORTANCE, RANDOM, BIAS_ONLY)

STARTING_METHODS = (CRAFT, ICE, PURSUIT)
# For a user's own model: these need nothing beyond the embeddings of whole images.
QUICK_METHODS = (ICE, PURSUIT)


def method_title(name: str) -> str:
    """Return the title of a built-in method or control. Any other name comes back as it is."""
    return next((method.title for method in (*METHODS, *CONTROLS) if method.name == name), name)


def method_named(name: str, among: Sequence[Method] = METHODS) -> Method:
    """Return the method or control of this name, in any letter case, or list the choices."""
    known = {method.name: method for method in (*among, *CONTROLS)}
    try:
        return known[name.strip().lower()]
    except KeyError:
        raise UserError(f"There is no method {name!r}; choose from {', '.join(known)}.") from None
