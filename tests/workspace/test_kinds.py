"""What follows from a kind's record: its key, the order of work, and what is kept or deleted."""

import re
import subprocess
import sys
from enum import Enum
from operator import attrgetter
from pathlib import Path

import pytest

from explorer.methods.ice import ICE
from explorer.methods.spec import BankSpec
from explorer.storage import kinds
from explorer.storage.kinds import Kind, all_kinds, kind_named
from explorer.storage.progress import silently
from explorer.storage.store import Store
from explorer.storage.task_runner import run_tasks
from explorer.storage.tasks import Task
from explorer.workspace.building.shipping import SHIPPED
from explorer.workspace.kinds import BANK, Input
from explorer.workspace.names.concept_labels import ConceptLabels
from explorer.workspace.stored_results import kept_by_an_edit, results_of_method

Given = Enum("Given", "COLOUR SIZE")


@pytest.fixture
def declare(monkeypatch):
    """Declares kinds that last only as long as the test."""
    monkeypatch.setattr(kinds, "KINDS", {kind.name: kind for kind in all_kinds()})
    return lambda name, *needs, **rest: Kind(name=name, path=name + "/{}", needs=needs, **rest)


def test_an_unknown_or_repeated_name_is_an_error():
    with pytest.raises(LookupError, match="'banks'"):
        kind_named("banks")
    with pytest.raises(ValueError, match="Two kinds"):
        Kind(name="bank", path="other/{}")


def test_a_key_changes_with_all_that_it_is_made_from_and_with_nothing_else(declare):
    first, revised = (declare(f"first-{n}", Given.COLOUR, revision=n) for n in (1, 2))
    second, after_revised = (declare(f"of-{k.name}", k, revision=1) for k in (first, revised))
    known = {Given.COLOUR: "red", Given.SIZE: 3}
    keys = [
        second.key(known),
        second.key(known | {Given.COLOUR: "blue"}),
        second.key(known, "a particular"),
        after_revised.key(known),
        declare("later", first, revision=2).key(known),
    ]
    assert len(set(keys)) == len(keys)
    assert second.key(known | {Given.SIZE: 4}) == keys[0]
    with_option = declare("with-option", first, Given.SIZE, revision=1)
    assert with_option.key(known | {Given.SIZE: None}) == keys[0] != with_option.key(known)


def test_work_is_ordered_by_needs_and_not_by_declaration(declare, tmp_path):
    last = declare("a", middle := declare("b", BANK))
    first, made = declare("c"), []

    def task(kind):
        def make():
            made.append(kind)
            return {}, {}

        return Task(Store(tmp_path), kind.file(0), "", 0, make, address=kind.address())

    run_tasks([*map(task, (last, middle, first))], "", silently)
    assert made == [first, middle, last]


def test_a_new_kind_is_forgotten_and_kept_by_its_record_alone(declare, tiny):
    of_bank, of_photos = declare("of-bank", BANK), declare("of-photos", Input.NETWORK)
    files = [tiny.file_of(of_bank, BankSpec(ICE)), of_photos.file(of_photos.key(tiny.inputs))]
    for file in files:
        tiny.store.write_arrays(file, {})
    assert [file in results_of_method(tiny.store, "ice") for file in files] == [True, False]
    assert [file in kept_by_an_edit(tiny.store) for file in files] == [False, True]
    bank = tiny.banks.task(BankSpec(ICE)).name
    assert bank not in kept_by_an_edit(tiny.store)
    ConceptLabels(tiny, BankSpec(ICE), 0).rename(0, "hull")
    assert bank in kept_by_an_edit(tiny.store)
    assert bank not in results_of_method(tiny.store, "ice")
    ConceptLabels(tiny, BankSpec(ICE), 0).rename(0, "")
    assert bank in results_of_method(tiny.store, "ice")


def test_the_files_of_a_kind_are_found_before_its_module_is_imported():
    script = f"""
import pathlib, sys
from explorer.storage.store import Store
from explorer.workspace.stored_results import results_of_method
assert "explorer.audit.confusions" not in sys.modules
print(*results_of_method(Store(pathlib.Path({str(SHIPPED.root)!r})), "pursuit"))
assert not {{"torch", "streamlit"}} & set(sys.modules)
"""
    found = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert found.returncode == 0, found.stderr
    every = SHIPPED.names("**/*.safetensors")
    assert sorted(found.stdout.split()) == [
        name for name in every if re.search(r"pursuit(-through-model)?-[0-9]", name)
    ]


def test_every_stored_result_is_of_exactly_one_kind(tiny):
    for store in (tiny.store, SHIPPED):
        claimed = [name for kind in all_kinds() for name in store.names(kind.pattern)]
        assert sorted(claimed) == store.names("**/*.safetensors")


def test_every_kind_that_travels_can_be_found_again(tiny):
    assert all(callable(attrgetter(k.found_at)(tiny)) for k in all_kinds() if k.found_at)
    task = tiny.segments.task(1)
    name, *arguments = task.address
    assert attrgetter(kind_named(name).found_at)(tiny)(*arguments).name == task.name


def test_the_manual_lists_every_kinds_folder():
    manual = (Path(__file__).parents[2] / "docs/reference/workspaces.md").read_text("utf-8")
    assert [kind.name for kind in all_kinds() if f"`{kind.folder}" not in manual] == []
