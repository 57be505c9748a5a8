"""The record of the page "Study"."""

from explorer.app.fragments.page_record import Page

from .present import PARAMETERS, present_page

PAGE = Page(
    title="Study",
    icon="groups",
    section="Measure",
    draw=present_page,
    parameters=PARAMETERS,
    repeated=("images",),
    form=f"{__name__}.page:show_study",
)
