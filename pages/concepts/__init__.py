"""The record of the page "Concepts"."""

from explorer.app.fragments.page_record import Page

from .page import PARAMETERS, concepts_page

PAGE = Page(
    title="Concepts",
    icon="category",
    section="Explore",
    draw=concepts_page,
    parameters=PARAMETERS,
    site_file="concepts.html",
)
