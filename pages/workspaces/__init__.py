"""The record of the page "Workspaces"."""

from explorer.app.fragments.page_record import Page

PAGE = Page(
    title="Workspaces",
    icon="folder_open",
    section="More",
    form=f"{__name__}.page:show_workspaces",
    changes_things=True,
)
