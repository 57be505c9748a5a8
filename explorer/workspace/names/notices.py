"""What people must be told about the names and concepts that they gave to a workspace."""

from contextlib import suppress

from explorer.errors import UserError
from explorer.methods.registry import method_title
from explorer.methods.spec import BankSpec
from explorer.storage.progress import Track
from explorer.storage.task_runner import run_tasks
from explorer.workspace.names.concept_names import ConceptNames
from explorer.workspace.names.names_file import EVERY_CLASS, NamesFile
from explorer.workspace.workspace import Workspace


def unusable_files(workspace: Workspace) -> list[str]:
    """Return a sentence for each import or names file that is passed over."""
    names = [str(file.problem) for file in NamesFile.read_all(workspace.store) if file.problem]
    return [*workspace.methods.problems().values(), *names]


def fit_named_banks(workspace: Workspace, track: Track) -> None:
    """Fit the concepts that earlier banks' names wait for, where that can be done here."""
    classes = workspace.images.classes
    for file in NamesFile.read_all(workspace.store):
        owners = [owner for owner, given in file.names.items() if given]
        if owners and (spec := _spec_now(workspace, file)):
            targets = [classes.index(owner) for owner in owners if owner in classes]
            with suppress(UserError):
                tasks = workspace.banks.plan(spec, targets)
                run_tasks(tasks, f"Fitting {spec.title} for its names", track)


def carry_names(workspace: Workspace) -> list[str]:
    """Move earlier banks' names to the concepts that match today, and say what became of them."""
    carried, lines = 0, []
    for file in NamesFile.read_all(workspace.store):
        spec = _spec_now(workspace, file)
        if spec and workspace.banks.stem(spec) == file.stem:
            continue
        for owner, given in file.names.items():
            if not given:
                continue
            left, why = _carry(workspace, spec, file, owner)
            carried += len(given) - len(left)
            if left:
                whose = "" if owner == EVERY_CLASS else f", {owner}"
                bank = f"{method_title(file.method)} at K = {file.k}{whose}"
                lines.append(f"{why} ({bank}): {', '.join(map(repr, left))}.")
    if carried:
        lines.insert(0, f"Concept names carried over to the matching new concepts: {carried}.")
    return lines


def _spec_now(workspace: Workspace, file: NamesFile) -> BankSpec | None:
    try:
        return BankSpec.varied(workspace.methods.named(file.method), file.k, file.variant)
    except UserError:
        return None


def _carry(
    workspace: Workspace, spec: BankSpec | None, file: NamesFile, owner: str
) -> tuple[list[str], str]:
    """Those of this class's names that stay behind, and why."""
    classes, given = workspace.images.classes, list(file.names[owner].values())
    if not spec:
        return given, "Names kept for a method that is gone"
    if (owner == EVERY_CLASS) != (spec.method.scope == "shared"):
        return given, "Names that match no new concept"
    if owner not in (EVERY_CLASS, *classes):
        return given, "Names kept for a class that is gone"
    target = 0 if owner == EVERY_CLASS else classes.index(owner)
    if not workspace.banks.has(spec, [target]):
        return given, "Names that wait for their concepts to be fitted again"
    names = ConceptNames(workspace, spec, target)
    earlier = [each for each in names.earlier() if each.file.stem == file.stem]
    if workspace.store.writable and any(each.match is not None for each in earlier):
        names.save({})
    still_there = {each.concept for each in earlier if each.match is None}
    left = [name for concept, name in file.names[owner].items() if concept in still_there]
    return left, "Names that match no new concept"
