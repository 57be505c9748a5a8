"""The record of the page "Study"."""

from explorer.app.fragments.page_record import Page

PAGE = Page(
    title="Study",
    icon="groups",
    section="Measure",
    form=f"{__name__}.page:show_study",
)
