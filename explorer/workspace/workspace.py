"""A folder for one model and one image set."""

from functools import cached_property
from pathlib import Path

from explorer.data.labels.class_titles import class_title, find_class
from explorer.methods.base import Method
from explorer.methods.pursuit import PURSUIT
from explorer.methods.registry import QUICK_METHODS, STARTING_METHODS
from explorer.methods.spec import BankSpec
from explorer.models.head import Head
from explorer.storage.kinds import Kind
from explorer.storage.store import Store
from explorer.workspace.banks.banks import Banks
from explorer.workspace.banks.catalogue import Catalogue
from explorer.workspace.banks.pictured import PicturedScores
from explorer.workspace.banks.scoreboard import Scoreboard
from explorer.workspace.embedded_set import EmbeddedSet
from explorer.workspace.manifest import Manifest, read_images
from explorer.workspace.names.proposals import Proposals
from explorer.workspace.stored_results import bank_result


class Workspace(EmbeddedSet):
    """An embedded set with its methods, banks and scores. None of those parts knows of it.

    Opening one reads two JSON files; everything else is read, or made, on first use.
    """

    def __init__(self, folder: Path) -> None:
        store = Store(folder)
        super().__init__(store, Manifest.read(store), read_images(store))
        self.folder = folder
        self.titles = list(map(self.title_of, self.images.classes))
        self.methods = Catalogue(store, self.images.classes, lambda: self.head)
        self.banks = Banks(self)
        self.scores = Scoreboard(self, self.banks)
        self.pictured = PicturedScores(self, self.banks)
        self.proposals = Proposals(self, self.banks, self.titles)

    @cached_property
    def all_names(self) -> list[str]:
        """Return the names of the classes, and then of the model's other outputs."""
        return [*self.images.classes, *self.model.others.names]

    @cached_property
    def all_titles(self) -> list[str]:
        """Return the readable title of each of `all_names`."""
        return list(map(self.title_of, self.all_names))

    def title_of(self, name: str) -> str:
        """Return a class's readable name: the user's own title, or one made from its name."""
        labelling = self.manifest.labelling
        return (labelling and labelling.titles.get(name)) or class_title(name)

    def class_named(self, name: str) -> int:
        """Return the index of the class with this name or title."""
        return find_class(self.images.classes, name, self.titles)

    @property
    def starting_methods(self) -> list[Method]:
        """Return the methods that are fitted before the workspace opens, the default first."""
        if self.model.record.as_built_in:
            return list(STARTING_METHODS)
        return [method for method in QUICK_METHODS if not self.banks.obstacle(method)]

    def method(self, name: str | None) -> Method:
        """Return the method of this name, or with None the default."""
        return self.starting_methods[0] if name is None else self.methods.named(name)

    @property
    def opening_method(self) -> Method:
        """Return the method that the app shows until another is chosen."""
        return self.method(None) if self.model.record.as_built_in else PURSUIT

    def unavailable(self, method: Method) -> str | None:
        """Return why this method can't be shown here at all, or None if it can."""
        obstacle = self.banks.obstacle(method)
        return obstacle if obstacle and not self.scores.scored_ks(BankSpec(method)) else None

    @property
    def head(self) -> Head:
        """Return the linear head that is explained."""
        return self.model.head

    def file_of(self, kind: Kind, spec: BankSpec, *particulars: object) -> str:
        """Return the name of the file of this kind that is made from one bank."""
        return bank_result(kind, self, self.banks, spec, *particulars)
