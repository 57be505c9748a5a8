"""Present: a talk's method, K and images, its slides, and their downloads.

A talk lives in the address, and the workspace keeps one. Opening an address never replaces the
kept talk. An edit does, if it is made to the kept talk.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from markupsafe import Markup

from explorer.app.fragments import controls
from explorer.app.fragments.context import PageContext
from explorer.app.fragments.draft import PageDraft, number_in
from explorer.app.fragments.markup import control
from explorer.app.fragments.readiness import missing_concepts
from explorer.cards.html.picture_urls import thumbnail_address
from explorer.figures.markup import attributes
from explorer.methods.spec import DEFAULT_K, BankSpec
from explorer.study.known_studies import TALK
from explorer.study.slides.presentation import MAX_IMAGES, Presentation
from explorer.study.slides.slide_choice import offered_images, suggested_images, tour_image
from explorer.workspace.workspace import Workspace

TALK_PARAMETERS = ("method", "k", "images", "tour")
PARAMETERS = (*TALK_PARAMETERS, "true", "room")
VIEWS = {"present": "Present", "design": "Design", "preview": "Preview", "results": "Results"}
QUESTION = "Given the explanation, can people tell what the model predicted?"
_OFFERED = 16

Address = Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class Talk:
    """What a presenter has chosen. Without a `tour`, an image is picked for it."""

    method: str
    k: int
    images: list[int]
    tour: int | None

    @classmethod
    def at(cls, workspace: Workspace, address: Address) -> "Talk":
        """Return the talk at an address, with defaults for what is missing or no longer here."""
        last = {name: values[-1] for name, values in address.items() if values}
        images, method = workspace.images, last.get("method", "")
        held_out = {images.names[image]: image for image in images.held_out.tolist()}
        named = dict.fromkeys(address.get("images", ()))
        slides = [held_out[name] for name in named if name in held_out][:MAX_IMAGES]
        is_offered = method in controls.method_options(workspace)
        return cls(
            method if is_offered else workspace.opening_method.name,
            number_in(last.get("k", ""), DEFAULT_K, 1, controls.MAX_SLIDER_K),
            slides if named else suggested_images(workspace),
            held_out.get(last.get("tour", "")),
        )

    def address(self, workspace: Workspace) -> dict[str, list[str]]:
        """Return the parameters that name this talk."""
        names = workspace.images.names
        return {
            "method": [self.method],
            "k": [str(self.k)],
            "images": [names[image] for image in self.images] or [""],
            "tour": [] if self.tour is None else [names[self.tour]],
        }


def kept_talk(workspace: Workspace) -> Talk | None:
    """Return the talk that the workspace keeps, if it keeps one."""
    address: dict[str, list[str]] = workspace.store.read_optional(TALK.path, "address", {})
    return Talk.at(workspace, address) if address else None


def completed(workspace: Workspace, given: Address) -> Address:
    """Return an address that names images as it is, and fill any other from the kept talk."""
    if given.keys() & {"images", "tour"} or not (kept := kept_talk(workspace)):
        return given
    # A method alone is not asked for: it follows a visitor from page to page.
    return {**kept.address(workspace), **(given if "k" in given else {})}


def present_page(draft: PageDraft) -> Markup:
    """Return the talk's choices, and its slides once their concepts are fitted."""
    workspace, context = draft.workspace, draft.context
    # What it shows depends on the kept talk, so it is neither prefetched nor kept.
    draft.needs_model()
    draft.complete = False
    heading = {"question": QUESTION, "views": VIEWS if context.queue else {}}
    if not workspace.images.outputs.exclusive:
        return draft.render("present", talk=None, **heading)
    given = {name: draft.repeated.get(name) or [draft.query[name]] for name in _given(draft)}
    talk, kept = Talk.at(workspace, completed(workspace, given)), kept_talk(workspace)
    editor = _Editor(draft, talk)
    example = tour_image(workspace, talk.images) if talk.tour is None else talk.tour
    is_unkept = context.may_change and (talk != kept if kept else "images" in given)
    if is_unkept:
        draft.actions["keep"] = lambda typed: _keep(workspace, talk)
    ks = {str(k): str(k) for k in range(1, controls.MAX_SLIDER_K + 1)}
    classes = {"": "The model's mistakes first"} | controls.class_options(workspace)
    true_class, chooser = controls.select(draft, "Held-out images", "true", classes)
    return draft.render(
        "present",
        talk=talk,
        is_unkept=is_unkept,
        kept=kept and kept.address(workspace),
        fields=[
            editor.menu(
                "Method",
                "method",
                controls.method_options(workspace),
                controls.more_methods(workspace),
            ),
            editor.menu(controls.K_LABEL, "k", ks),
        ],
        tour=thumbnail_html(context, example, "Tour"),
        slides=[
            (thumbnail_html(context, image, f"Image {place + 1}"), editor.moves(place))
            for place, image in enumerate(talk.images)
        ],
        chooser=chooser,
        offers=[
            (thumbnail_html(context, image, ""), editor.offers(image))
            for image in _offered(workspace, talk, true_class)
        ],
        **_deck(draft, talk, example),
        **heading,
    )


def thumbnail_html(context: PageContext, image: int, heading: str) -> Markup:
    """Return an image's thumbnail, over a heading and what the model makes of it."""
    workspace = context.workspace
    caption = workspace.all_titles[workspace.predictions.answers[image]]
    if workspace.predictions.wrong[image]:
        caption = f"{workspace.titles[workspace.images.labels[image]]}, taken for {caption}"
    source = thumbnail_address(context.pictures(), image)
    return control("study_item", source, workspace.images.names[image], heading, caption)


@dataclass(frozen=True)
class _Editor:
    """The controls that change a talk. Each changes the address, and the owner's store it too."""

    draft: PageDraft
    talk: Talk

    def menu(
        self, label: str, name: str, options: Mapping[str, str], more: Collection[str] = ()
    ) -> Markup:
        workspace = self.draft.workspace
        address = self.talk.address(workspace)
        binding = {
            "name": name,
            "data-value": address[name][0],
            "data-set": address,
            "data-action": self._storing(name, lambda v: Talk.at(workspace, address | {name: [v]})),
        }
        first = [pair for pair in options.items() if pair[0] not in more]
        rest = [pair for pair in options.items() if pair[0] in more]
        return control("select", label, binding, control("options", first, rest))

    def moves(self, place: int) -> dict[str, Markup]:
        slides = self.talk.images
        image, rest, before = slides[place], slides[:place] + slides[place + 1 :], max(0, place - 1)
        orders = {
            "Earlier": [*rest[:before], image, *rest[before:]],
            "Later": [*rest[: place + 1], image, *rest[place + 1 :]],
            "Remove": rest,
        }
        return {
            label: self._button(label, image, replace(self.talk, images=order))
            for label, order in orders.items()
        }

    def offers(self, image: int) -> dict[str, Markup]:
        added = replace(self.talk, images=[*self.talk.images, image][:MAX_IMAGES])
        return {
            "Add": self._button("Add", image, added),
            "Tour": self._button("Tour", image, replace(self.talk, tour=image)),
        }

    def _button(self, label: str, image: int, after: Talk) -> Markup:
        action = self._storing(f"{label.lower()}-{image}", lambda typed: after)
        return attributes(
            {
                "id": f"surf-{label.lower()}-{image}",
                "data-action": action,
                "data-then" if action else "data-set": after.address(self.draft.workspace),
                "data-once": True,
                "disabled": after == self.talk,
            }
        )

    def _storing(self, name: str, edited: Callable[[str], Talk]) -> str | None:
        workspace = self.draft.workspace

        def store(typed: str) -> str:
            with workspace.store.holding(TALK.path):
                if kept_talk(workspace) in (None, self.talk):
                    _keep(workspace, edited(typed))
            return ""

        if not self.draft.context.may_change:
            return None
        self.draft.actions[name] = store
        return name


def _given(draft: PageDraft) -> list[str]:
    return [name for name in TALK_PARAMETERS if name in draft.query]


def _offered(workspace: Workspace, talk: Talk, true_class: str) -> list[int]:
    images, offered = workspace.images, offered_images(workspace)
    if true_class:
        labels = images.labels[images.held_out]
        offered = images.held_out[labels == images.classes.index(true_class)].tolist()
    return [image for image in offered if image not in talk.images][:_OFFERED]


def _deck(draft: PageDraft, talk: Talk, example: int) -> dict[str, object]:
    """The slides are a file of their own, which is drawn only when the browser asks for it."""
    workspace = draft.workspace
    spec = BankSpec(workspace.method(talk.method), talk.k)
    presentation = Presentation(workspace, talk.images, spec, example)
    waiting = missing_concepts(draft, spec, presentation.classes) if talk.images else ""
    if waiting or not talk.images:
        return {"waiting": waiting, "frame": ""}

    def slides() -> bytes:
        return presentation.html().encode()

    shown = {"true": None, "room": 1 if draft.query.get("room") == "1" else None}
    return {
        "waiting": "",
        # A frame whose address changes starts over and takes the keyboard, as `room` should do.
        "frame": draft.frame("slides.html", slides, {**talk.address(workspace), **shown}),
        "downloads": [
            draft.offer("Offline slides (HTML)", "surf-slides.html", slides, public=True),
            draft.offer(
                "Stimuli and key (ZIP)", "surf-stimuli.zip", presentation.stimuli_zip, public=True
            ),
        ],
    }


def _keep(workspace: Workspace, talk: Talk) -> str:
    workspace.store.write_json(TALK.path, {"address": talk.address(workspace)})
    return ""
