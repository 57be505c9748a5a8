"""The record of the page "The helicopter"."""

from explorer.app.fragments.page_record import Page

from .page import PARAMETERS, home_page

PAGE = Page(
    title="The helicopter",
    icon="helicopter",
    draw=home_page,
    parameters=PARAMETERS,
    site_file="index.html",
)
