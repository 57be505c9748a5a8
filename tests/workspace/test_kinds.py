from operator import attrgetter
from pathlib import Path

import pytest

from explorer.setup.shipping import SHIPPED
from explorer.storage.kinds import KINDS, Kind, kind_named, register


def test_an_unknown_or_repeated_name_is_an_error():
    with pytest.raises(LookupError, match="'banks'"):
        kind_named("banks")
    with pytest.raises(ValueError, match="Two kinds"):
        register(Kind(name="bank", path="other/{}"))


def test_every_stored_result_is_of_exactly_one_kind(tiny):
    for store in (tiny.store, SHIPPED):
        claimed = [name for kind in KINDS.values() for name in store.names(kind.pattern)]
        assert sorted(claimed) == store.names("**/*.safetensors")


def test_every_kind_that_travels_can_be_found_again(tiny):
    assert all(callable(attrgetter(k.found_at)(tiny)) for k in KINDS.values() if k.found_at)
    task = tiny.segments.task(1)
    name, *arguments = task.address
    assert attrgetter(kind_named(name).found_at)(tiny)(*arguments).name == task.name


def test_the_manual_lists_every_kinds_folder():
    manual = (Path(__file__).parents[2] / "docs" / "workspaces.md").read_text("utf-8")
    assert [kind.name for kind in KINDS.values() if f"`{kind.folder}/`" not in manual] == []
