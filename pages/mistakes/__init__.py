"""The record of the page "Mistakes"."""

from explorer.app.fragments.page_record import Page

from .page import PARAMETERS, mistakes_page

PAGE = Page(
    title="Mistakes",
    icon="troubleshoot",
    section="Explore",
    draw=mistakes_page,
    parameters=PARAMETERS,
)
