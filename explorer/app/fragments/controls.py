"""Controls whose value is a parameter of the address."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Generic, NamedTuple, TypeVar

from markupsafe import Markup

from explorer.app.fragments.draft import Changes, PageDraft
from explorer.app.fragments.markup import control
from explorer.methods.base import Method
from explorer.methods.spec import DEFAULT_K
from explorer.workspace.workspace import Workspace

MAX_SLIDER_K = 30
K_LABEL = "Concepts per class (K)"
BLOCKED = "⊘"
_PREFETCHED_OPTIONS = 10

Value = TypeVar("Value")


class Control(NamedTuple, Generic[Value]):
    value: Value
    html: Markup


def select(
    draft: PageDraft,
    label: str,
    name: str,
    options: Mapping[str, str],
    default: str | None = None,
    also: Changes | None = None,
) -> Control[str]:
    """One of `options`, which maps identifiers to labels. Choosing makes the changes `also`."""
    default = next(iter(options)) if default is None else default
    value = draft.query[name] if draft.query.get(name) in options else default
    near = _nearest(list(options), value)
    binding = {
        "name": name,
        "data-value": value,
        "data-default": default,
        "data-set": also or {},
        "data-near": [{**(also or {}), name: None if each == default else each} for each in near],
    }
    return Control(value, control("select", label, binding, _options(tuple(options.items()))))


def switch(
    draft: PageDraft, label: str, name: str, options: Mapping[str, str], default: str = ""
) -> Control[str]:
    """A few options, all in sight. None is chosen unless `default` is one."""
    value = draft.query[name] if draft.query.get(name) in options else default
    html = draft.render(
        "switch", label=label, name=name, options=options, value=value, default=default
    )
    return Control(value, html)


def checkbox(draft: PageDraft, label: str, name: str, also: Changes) -> Control[bool]:
    checked = draft.query.get(name) == "True"
    binding = {"name": name, "checked": checked, "data-set": also}
    return Control(checked, control("checkbox", label, binding))


def text_field(draft: PageDraft, label: str, name: str, hint: str, also: Changes) -> Control[str]:
    """It takes effect on Enter, or when it is left."""
    value = draft.query.get(name, "")
    binding = {"name": name, "data-value": value, "data-default": "", "data-set": also}
    return Control(value, control("text_field", label, hint, binding))


def choose_method(
    draft: PageDraft, also: Changes | None = None, usual: Method | None = None
) -> Control[Method]:
    workspace, options = draft.workspace, offered_methods(draft)
    default = (usual or workspace.opening_method).name
    default = default if default in options else next(iter(options))
    name, html = select(draft, "Method", "method", options, default, also)
    return Control(workspace.method(name), html)


def choose_k(draft: PageDraft, method: Method) -> Control[int]:
    """The slider. It is disabled, and says why, for a method that has only one K."""
    k = method.valid_k(draft.number("k", DEFAULT_K, 1, MAX_SLIDER_K))
    near = [k_changes(other) for other in other_ks(k)]
    html = draft.render(
        "slider", label=K_LABEL, k=k, high=MAX_SLIDER_K, default=DEFAULT_K, method=method, near=near
    )
    return Control(k, html)


def other_ks(k: int) -> list[int]:
    """The slider's other values, nearest first."""
    others = (each for each in range(1, MAX_SLIDER_K + 1) if each != k)
    return sorted(others, key=lambda each: (abs(each - k), -each))


def k_changes(k: int) -> Changes:
    return {"k": None if k == DEFAULT_K else k}


def offered_methods(draft: PageDraft) -> dict[str, str]:
    options, excerpt = method_options(draft.workspace), draft.context.excerpt
    return {name: options[name] for name in excerpt.methods} if excerpt else options


def method_options(workspace: Workspace) -> dict[str, str]:
    """Those that can't run on this model come last, and choosing one says why."""
    methods = workspace.methods.all()
    blocked = [method for method in methods if workspace.unavailable(method)]
    usable = {method.name: method.title for method in methods if method not in blocked}
    return usable | {method.name: f"{BLOCKED} {method.title}" for method in blocked}


def class_options(workspace: Workspace, targets: Iterable[int] | None = None) -> dict[str, str]:
    """In the order given, or else every class by title."""
    classes, titles = workspace.images.classes, workspace.titles
    targets = sorted(range(len(classes)), key=titles.__getitem__) if targets is None else targets
    return {classes[target]: titles[target] for target in targets}


def _nearest(options: list[str], value: str) -> list[str]:
    place = options.index(value)
    around = range(max(0, place - _PREFETCHED_OPTIONS), place + _PREFETCHED_OPTIONS + 1)
    nearest = sorted(around, key=lambda each: (abs(each - place), -each))
    return [options[each] for each in nearest[1:] if each < len(options)][:_PREFETCHED_OPTIONS]


@lru_cache(maxsize=16)
def _options(options: tuple[tuple[str, str], ...]) -> Markup:
    """None is marked as selected, so that a long list is the same in every fragment."""
    return control("options", options)
