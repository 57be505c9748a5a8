"""The record of the page "Images"."""

from explorer.app.fragments.page_record import Page

from .page import PARAMETERS, images_page

PAGE = Page(
    title="Images",
    icon="photo_library",
    section="Explore",
    draw=images_page,
    parameters=PARAMETERS,
    site_file="images.html",
)
