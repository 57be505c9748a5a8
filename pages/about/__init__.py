"""The record of the page "About"."""

from explorer.app.fragments.page_record import Page

PAGE = Page(title="About", icon="info", section="More", form=f"{__name__}.page:show_about")
