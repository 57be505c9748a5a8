import re

import pytest
from driving import work
from markupsafe import Markup

from explorer.app.fragments.page_record import all_pages, page_named

# Any text is a valid search, an unknown image, concept or box gets a sentence, and the menu of
# the surrogate's classes is shown whenever it is named.
ANSWERED = ("search", "image", "images", "upload", "concept", "remove", "erase", "surrogate")


def seen(page):
    """Its words, pictures and chosen values. Links are left out, since they repeat the address."""
    return Markup(page).striptags().split(), re.findall(r' (?:src|data-value)="([^"]*)"', page)


@pytest.mark.parametrize("page", [name for name in all_pages() if page_named(name).draw])
def test_nonsense_in_the_address_falls_back_to_defaults(look, tiny, page):
    look(page), work(tiny)
    nonsense = {name: "../-1,²" for name in page_named(page).parameters if name not in ANSWERED}
    assert seen(look(page, **nonsense)) == seen(look(page))


@pytest.mark.parametrize(
    ("page", "name", "said"),
    [
        ("images", "image", "has no image"),
        ("images", "erase", "Give the box as"),
        ("atlas", "concept", "its IDs run from"),
    ],
)
def test_an_image_or_a_concept_that_is_not_there_is_pointed_out(look, tiny, page, name, said):
    look(page), work(tiny)
    assert said in look(page, **{name: "../-1,²"})
