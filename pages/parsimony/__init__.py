"""The record of the page "Choosing K"."""

from explorer.app.fragments.page_record import Page

from .page import PARAMETERS, parsimony_page

PAGE = Page(
    title="Choosing K",
    icon="show_chart",
    section="Measure",
    draw=parsimony_page,
    parameters=PARAMETERS,
    site_file="parsimony.html",
)
