"""The record of the page "Layers"."""

from explorer.app.fragments.page_record import Page

from .page import PARAMETERS, layers_page

PAGE = Page(
    title="Layers",
    icon="layers",
    section="Measure",
    draw=layers_page,
    parameters=PARAMETERS,
)
