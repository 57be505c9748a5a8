"""Controls whose value is a parameter of the address."""

from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache
from typing import Generic, NamedTuple, TypeVar
from urllib.parse import urlencode

from markupsafe import Markup

from explorer.app.fragments.draft import Changes, PageDraft
from explorer.app.fragments.markup import control
from explorer.data.decoding.photo_files import MAX_FILE_MEGABYTES, SUFFIXES
from explorer.methods.base import Method
from explorer.methods.registry import METHODS
from explorer.methods.spec import DEFAULT_K
from explorer.workspace.workspace import Workspace

MAX_SLIDER_K = 30
K_LABEL = "Concepts per class (K)"
BLOCKED = "⊘"
_PREFETCHED_OPTIONS = 10
_FIRST_METHODS = ("pursuit", "craft", "ice", "sae")
_LATER_METHODS = {method.name for method in METHODS} - {*_FIRST_METHODS}

Value = TypeVar("Value")


class Control(NamedTuple, Generic[Value]):
    """A control's HTML, and the value that it has at the present address."""

    value: Value
    html: Markup


def select(
    draft: PageDraft,
    label: str,
    name: str,
    options: Mapping[str, str],
    default: str | None = None,
    also: Changes | None = None,
    more: Collection[str] = (),
) -> Control[str]:
    """Return a menu of `options`, which maps identifiers to labels.

    Choosing makes the changes `also`. The options in `more` stand apart, under "More methods".
    """
    default = next(iter(options)) if default is None else default
    value = draft.query[name] if draft.query.get(name) in options else default
    # Each of `more` has a bank to load, so they are fetched ahead only once one has been chosen.
    likely = [each for each in options if value in more or each not in more]
    near = _options_to_prefetch(likely, value)
    binding = {
        "name": name,
        "data-value": value,
        "data-default": default,
        "data-set": also or {},
        "data-near": [{**(also or {}), name: None if each == default else each} for each in near],
    }
    first = tuple(pair for pair in options.items() if pair[0] not in more)
    rest = tuple(pair for pair in options.items() if pair[0] in more)
    return Control(value, control("select", label, binding, _options(first, rest)))


def switch(
    draft: PageDraft, label: str, name: str, options: Mapping[str, str], default: str = ""
) -> Control[str]:
    """Return a row of a few options, all in sight. None is chosen unless `default` is one."""
    value = draft.query[name] if draft.query.get(name) in options else default
    html = draft.render(
        "switch", label=label, name=name, options=options, value=value, default=default
    )
    return Control(value, html)


def upload(draft: PageDraft, label: str, clears: Iterable[str]) -> Markup:
    """Return the button that takes a visitor's photo, or nothing in a static site.

    The photo's key becomes the parameter `upload`, and those in `clears` leave the address.
    """
    if draft.context.excerpt:
        return Markup()
    obstacle = draft.workspace.model.obstacle
    binding = {
        "accept": ",".join(f".{suffix}" for suffix in SUFFIXES),
        "data-upload": f"surf/upload?{urlencode(draft.context.link)}",
        "data-also": dict.fromkeys(clears),
        "data-most": MAX_FILE_MEGABYTES * 2**20,
        "disabled": bool(obstacle),
        "title": obstacle,
    }
    return control("upload", label, MAX_FILE_MEGABYTES, binding)


def checkbox(draft: PageDraft, label: str, name: str, also: Changes) -> Control[bool]:
    """Return a checkbox for the parameter `name`. Using it makes the changes `also`."""
    checked = draft.query.get(name) == "True"
    binding = {"name": name, "checked": checked, "data-set": also}
    return Control(checked, control("checkbox", label, binding))


def text_field(draft: PageDraft, label: str, name: str, hint: str, also: Changes) -> Control[str]:
    """Return a text box for the parameter `name`, which acts on Enter or when it is left."""
    value = draft.query.get(name, "")
    binding = {"name": name, "data-value": value, "data-default": "", "data-set": also}
    return Control(value, control("text_field", label, hint, binding))


def choose_method(
    draft: PageDraft, also: Changes | None = None, usual: Method | None = None
) -> Control[Method]:
    """Return the menu of methods, which opens on `usual` or else on the workspace's own choice."""
    workspace, options = draft.workspace, offered_methods(draft)
    default = (usual or workspace.opening_method).name
    default = default if default in options else next(iter(options))
    name, html = select(draft, "Method", "method", options, default, also, more_methods(workspace))
    return Control(workspace.method(name), html)


def choose_k(draft: PageDraft, method: Method) -> Control[int]:
    """Return the K slider. For a method that has only one K, it is disabled and says why."""
    k = method.valid_k(draft.number("k", DEFAULT_K, 1, MAX_SLIDER_K))
    near = [k_changes(other) for other in other_ks(k)]
    html = draft.render(
        "slider", label=K_LABEL, k=k, high=MAX_SLIDER_K, default=DEFAULT_K, method=method, near=near
    )
    return Control(k, html)


def other_ks(k: int) -> list[int]:
    """Return the slider's other values, nearest first."""
    others = (each for each in range(1, MAX_SLIDER_K + 1) if each != k)
    return sorted(others, key=lambda each: (abs(each - k), -each))


def k_changes(k: int) -> Changes:
    """Return the change of address that selects this K. The default K is left out of it."""
    return {"k": None if k == DEFAULT_K else k}


def offered_methods(draft: PageDraft) -> dict[str, str]:
    """Return `method_options`, or on a static site those of them that it holds."""
    options, excerpt = method_options(draft.workspace), draft.context.excerpt
    return {name: options[name] for name in excerpt.methods} if excerpt else options


def method_options(workspace: Workspace) -> dict[str, str]:
    """Return the methods' titles by name, in the order of every menu.

    Those that can't run on this model come last, and choosing one says why.
    """
    usable = usable_methods(workspace)
    blocked = [method for method in workspace.methods.all() if method.name not in usable]
    return usable | {method.name: f"{BLOCKED} {method.title}" for method in blocked}


def usable_methods(workspace: Workspace) -> dict[str, str]:
    """Return titles by name: Pursuit, CRAFT, ICE and SAE, the user's own methods, and the rest."""
    usable = {m.name: m.title for m in workspace.methods.all() if not workspace.unavailable(m)}
    first = {name: usable[name] for name in _FIRST_METHODS if name in usable}
    own = {name: title for name, title in usable.items() if name not in _LATER_METHODS}
    return first | own | usable


def more_methods(workspace: Workspace) -> set[str]:
    """Return the names that a menu sets apart: the other built-in methods, and blocked ones."""
    return {
        method.name
        for method in workspace.methods.all()
        if method.name in _LATER_METHODS or workspace.unavailable(method)
    }


def class_options(workspace: Workspace, targets: Iterable[int] | None = None) -> dict[str, str]:
    """Return classes' titles by name: the `targets` in their order, or else all by title."""
    classes, titles = workspace.images.classes, workspace.titles
    targets = sorted(range(len(classes)), key=titles.__getitem__) if targets is None else targets
    return {classes[target]: titles[target] for target in targets}


def _options_to_prefetch(options: list[str], value: str) -> list[str]:
    place = options.index(value)
    around = range(max(0, place - _PREFETCHED_OPTIONS), place + _PREFETCHED_OPTIONS + 1)
    nearest = sorted(around, key=lambda each: (abs(each - place), -each))
    return [options[each] for each in nearest[1:] if each < len(options)][:_PREFETCHED_OPTIONS]


@lru_cache(maxsize=16)
def _options(first: tuple[tuple[str, str], ...], more: tuple[tuple[str, str], ...]) -> Markup:
    """None is marked as selected, so that a long list is the same in every fragment."""
    return control("options", first, more)
