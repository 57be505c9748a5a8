"""The record of the page "About"."""

from explorer.app.fragments.page_record import Page

from .page import about_page

PAGE = Page(title="About", icon="info", section="More", draw=about_page)
