"""The record of the page "Atlas"."""

from explorer.app.fragments.page_record import Page

from .page import PARAMETERS, atlas_page

PAGE = Page(
    title="Atlas",
    icon="travel_explore",
    section="Explore",
    draw=atlas_page,
    parameters=PARAMETERS,
)
