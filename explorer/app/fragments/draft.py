"""A fragment while it is being drawn, and what it asks of the script and of the worker."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias
from urllib.parse import urlencode

from markupsafe import Markup

from explorer.app.fragments.context import PageContext
from explorer.app.fragments.markup import control, template_of
from explorer.cards.concept import withheld_classes
from explorer.cards.explained_image import ExplainedImage
from explorer.concepts.explanation import Embedding
from explorer.figures.markup import attributes
from explorer.jobs.goals import Job
from explorer.jobs.queue import Lane, no_needs
from explorer.methods.spec import BankSpec
from explorer.workspace.workspace import Workspace

# New values for some parameters of an address. None removes one, and a list repeats it.
Changes: TypeAlias = Mapping[str, object]
# Takes what was typed, if anything, and returns a confirmation or nothing.
Action: TypeAlias = Callable[[str], str]
# Begins the name of an action that only asks for a fit or a score, which any visitor may do.
FITTING = "start-"


class NotInAdvance(Exception):
    """The signal that a view is drawn only for somebody who waits.

    Either it runs the model, or the server is busy.
    """


@dataclass(kw_only=True)
class PageDraft:
    """A fragment while it is being drawn, with all that it asks of the script and the worker.

    Drawing changes no request and no name: whoever serves the fragment does that.

    Attributes:
        query, repeated: Each parameter's last value, and all those of one that makes a list.
        neighbours: Where the visitor may go next, likeliest first. The script prefetches them.
        needs: The work that this view waits for, or would like.
        actions: What its fields and buttons do, by name.
        files: What makes each of its downloads, by file name.
        framed: The names of the files that are shown in a frame, and not saved.
        complete: Its cards are there, so the script may keep it.
        again_ms: When the script should ask again, if it should.
        version: Differs when other fragments of the page are out of date.
    """

    context: PageContext
    page: str
    query: Mapping[str, str]
    repeated: Mapping[str, Sequence[str]] = field(default_factory=dict)
    neighbours: list[Changes] = field(default_factory=list)
    needs: dict[Lane, list[Job]] = field(default_factory=no_needs)
    actions: dict[str, Action] = field(default_factory=dict)
    files: dict[str, Callable[[], bytes]] = field(default_factory=dict)
    framed: set[str] = field(default_factory=set)
    complete: bool = True
    again_ms: int | None = None
    version: str = ""

    @property
    def workspace(self) -> Workspace:
        """Return the workspace that the fragment shows."""
        return self.context.workspace

    def embedding(self, image: int) -> Embedding:
        """Return an image's embedding, running the model only if somebody is waiting."""
        if not self.context.has_embedding(image):
            self.needs_model()
        embedding = self.workspace.embeddings.of_image(image)
        self.context.seen.add(image)
        return embedding

    @property
    def withheld(self) -> frozenset[int]:
        """Return the classes whose examples are left out, as they are in a static site."""
        return (
            withheld_classes(self.workspace.images.classes) if self.context.excerpt else frozenset()
        )

    def explained(self, embedding: Embedding, spec: BankSpec) -> ExplainedImage:
        """Return an image as a bank explains it, without the withheld classes' examples."""
        return ExplainedImage(self.workspace, embedding, spec, withheld=self.withheld)

    def number(self, name: str, default: int, low: int, high: int) -> int:
        """Return a whole-number parameter of the address, or the default if out of range."""
        return number_in(self.query.get(name, ""), default, low, high)

    def href(self, changes: Changes) -> str:
        """Return the address of this page after these changes."""
        changed = {**self.query, **self.repeated, **self.context.link, **changes}
        kept = sorted((name, value) for name, value in changed.items() if value is not None)
        return "?" + urlencode(kept, doseq=True)

    def link_to(self, page: str, query: Changes) -> str:
        """Return another page's address, or "" in a static site, which may not hold it."""
        return "" if self.context.excerpt else f"{page}?{urlencode({**query, **self.context.link})}"

    def needs_model(self) -> None:
        """Call before slow work, which is done only for somebody who is waiting."""
        if self.context.in_advance:
            raise NotInAdvance

    def leads_to(self, changes: Changes) -> Markup:
        """Return the HTML attributes of a link that makes these changes."""
        return attributes({"href": self.href(changes), "data-set": changes})

    def ask_again(self, milliseconds: int) -> None:
        """Have the script fetch this view again after this long, unless it will sooner."""
        self.again_ms = min(milliseconds, self.again_ms or milliseconds)

    def offer(
        self, label: str, name: str, make: Callable[[], bytes], public: bool = False
    ) -> Markup:
        """Return a link that downloads what `make` returns, which is made only then.

        Only those who may change things are offered it, unless it is `public`: it holds nothing
        but what the page shows.
        """
        if self.context.downloads is None or not (public or self.context.may_change):
            return Markup()
        self.files[name] = make
        href = f"{self.context.downloads}{self.page}{self.href({'file': name})}"
        return control("download", label, href, name)

    def frame(self, name: str, make: Callable[[], bytes], changes: Changes) -> str:
        """Return the address of a page for an <iframe>, which `make` draws after these changes."""
        self.files[name] = make
        self.framed.add(name)
        return f"{self.context.downloads}{self.page}{self.href({**changes, 'file': name})}"

    def render(self, template: str, **values: Any) -> Markup:
        """Return one of this page's templates, or a shared one, filled with these values."""
        return Markup(template_of(self.page, template).render(draft=self, **values))


def number_in(text: str, default: int, low: int, high: int) -> int:
    """Return the whole number that `text` spells, if it is in range, or else the default."""
    return int(text) if text.isdecimal() and len(text) < 9 and low <= int(text) <= high else default
