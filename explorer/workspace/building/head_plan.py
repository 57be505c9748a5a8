"""Whether the model's own head is explained or a new one is trained, settled before any work."""

from collections.abc import Mapping, Sequence

from explorer.data.image_set import ImageSet
from explorer.data.labels.spelling import label_key, some
from explorer.errors import UserError
from explorer.models.head import Head
from explorer.models.loading.output_names import (
    MANY_OUTPUTS,
    match_numbered,
    match_outputs,
    near_misses,
    without_line_numbers,
)
from explorer.models.training.recipe import TINY
from explorer.option_names import option
from explorer.storage.store import Store
from explorer.workspace.manifest import Backbone, HeadKind

# In a head file's details: the names of the outputs of a head that a new one takes the place of.
SET_ASIDE = "set_aside"


class HeadPlan:
    """The choice between the model's own head and a new one.

    Making it refuses what cannot work, and what would replace a user's head by accident.

    Attributes:
        own: The model's own head.
        aliases: The names that each of its outputs goes by, or nothing if they are unknown.
        matches: The output of each class that has one.
        keeps_own: Whether that head is the one explained.
        is_users: Whether it is, and the user trained it.
        only_classes: Whether its outputs that have no images are dropped altogether.
    """

    def __init__(
        self,
        store: Store,
        backbone: Backbone,
        images: ImageSet,
        asked: HeadKind | None = None,
        untrained: Sequence[str] = (),
        only_classes: bool = False,
    ) -> None:
        """The `untrained` classes have no training images, so they have no say in the choice."""
        self._asked, self.only_classes = asked, only_classes
        self._in_folders = (
            images.has_true_classes
            and all(
                images.classes[label] in name.split("/")[:-1]
                for name, label in zip(images.names, images.labels, strict=True)
            )
            and bool(images.names)
        )
        layer = store.read_arrays(backbone.head_file)
        self.own = Head(layer["weight"], layer["bias"])
        details = store.read_details(backbone.head_file)
        self.aliases = without_line_numbers(details["aliases"])
        self._set_aside = without_line_numbers(details.get(SET_ASIDE, []))
        if backbone.anatomy.for_new_head and (asked == "own" or not images.labelled):
            raise UserError(
                f"Here {backbone.title} is set up for a new head, which needs labels. To explain "
                f"its own head, give {option('--model')} with {option('--retrain')}, and no "
                f"{option('--token')}."
            )
        self.matches = self._match(images.classes) if images.labelled else {}
        classes = [name for name in images.classes if name not in untrained]
        self._unmatched = [name for name in classes if name not in self.matches]
        self.keeps_own = asked != "new" and not self._unmatched

        self.is_users = self.keeps_own and backbone.is_users
        outputs = len(self.own.bias)
        if not images.labelled and asked == "new":
            raise UserError(
                f"These images have no labels to train a head on; leave out {option('--head new')}."
            )
        if not images.labelled and (not self.aliases or outputs < 2):
            raise UserError(
                "These images have no labels and the model's classes are unknown; sort the images "
                f"into class folders, or give {option('--class-names')}."
            )
        if not self.keeps_own and asked != "new":
            # ImageNet's "wing" is no slip for an attribute called "Wings".
            is_other_task = outputs >= MANY_OUTPUTS and not images.outputs.exclusive
            if asked or not (is_other_task and self.aliases):
                is_random = backbone.architecture == TINY and not backbone.copied
                self._check_replacement(classes, is_trained=backbone.has_head and not is_random)
            if self._is_users_task(backbone, images):
                raise self._no_such_output()
        is_one_class = images.has_true_classes and len(images.classes) == 1
        if is_one_class and (not self.keeps_own or outputs < 2):
            raise UserError(
                f"There is only one class, {images.classes[0]!r}; add another, or point "
                f"{option('--data')} at that folder itself to explain the model's own predictions."
            )

    @property
    def why_new(self) -> str:
        """Return the start of a sentence that says why a new head is trained."""
        if self._asked == "new":
            return "As asked,"
        if not (self.aliases or self._set_aside):
            return "The model has no named outputs, so"
        named = {label_key(name) for names in self._set_aside for name in names}
        if lacking := [name for name in self._unmatched if label_key(name) not in named]:
            return f"The model has no output named {some(map(repr, lacking))}, so"
        return "The model's input or embedding was chosen for a new head, so"

    def describe(self) -> str:
        """Return which head is explained and why, to follow "Head: "."""
        if self.keeps_own:
            return "the model's own."
        return f"a new one. {self.why_new} the model's own head is not explained."

    def _match(self, classes: Sequence[str]) -> dict[str, int]:
        if self._asked == "new":
            return {}
        matches = match_outputs(classes, self.aliases)
        if self._asked == "own" and len(matches) < len(classes):
            return max(matches, self._numbered(classes), key=len)
        return matches

    def _numbered(self, classes: Sequence[str]) -> dict[str, int]:
        is_numbered = self._in_folders and all(name.isdecimal() for name in classes)
        if self._asked and is_numbered and sorted(classes) != sorted(classes, key=int):
            raise UserError(
                "ImageFolder sorts these numbered folders as text (1, 10, 2), and other loaders "
                "by their value; list the folders' names in the order of the outputs with "
                f"{option('--class-names')}."
            )
        return match_numbered(classes, self.aliases, len(self.own.bias))

    def _check_replacement(self, classes: Sequence[str], is_trained: bool) -> None:
        outputs = len(self.own.bias)
        could_fit = outputs == len(classes) or (outputs, len(classes)) == (1, 2)
        if not self.aliases and (self._asked or (is_trained and could_fit)):
            raise UserError(
                f"The model has {outputs:,} outputs and the data {len(classes):,} classes, which "
                "are matched by name; give the outputs' names, in order, with "
                f"{option('--class-names')}. " + _new_head_hint()
            )
        if not self.aliases:
            return
        numbered = self._numbered(classes)
        if len(numbered) == len(classes):
            pairs = _spelling_differences(
                {name: self.aliases[numbered[name]][0] for name in self._unmatched}
            )
            raise UserError(
                f"The data and the model differ only in numbering: {pairs}. If those are the same "
                f"classes, add {option('--head own')}. {_new_head_hint()}"
            )
        if near := near_misses(classes, self.aliases, self.matches):
            raise UserError(
                f"The data and the model nearly agree: {_spelling_differences(near)}. To explain "
                f"the model's own head, spell them alike. {_new_head_hint()}"
            )
        if self._asked:
            raise self._no_such_output()

    def _is_users_task(self, backbone: Backbone, images: ImageSet) -> bool:
        """Return whether the user trained this head for what may be these very labels."""
        is_imagenets = any("n01440764" in names for names in self.aliases[:1])
        is_known = bool(self.aliases) and backbone.has_head and not is_imagenets
        return backbone.is_users and is_known and (images.outputs.exclusive or bool(self.matches))

    def _no_such_output(self) -> UserError:
        return UserError(
            f"The model's own head has no output named {some(map(repr, self._unmatched))}; its "
            f"outputs are {some(repr(names[0]) for names in self.aliases)}. To explain that head, "
            f"rename or leave out those classes. {_new_head_hint()}"
        )


def _new_head_hint() -> str:
    return f"To train a new head on these labels instead, add {option('--head new')}."


def _spelling_differences(spellings: Mapping[str, str]) -> str:
    return some(f"{ours!r} in the data is {its!r} in the model" for ours, its in spellings.items())
