"""Search all of a method's concepts, see who relies on one, and remove it from the model."""

from explorer.app.component import show_fragment
from explorer.app.uploading import offer_upload

offer_upload("Search with a photo")
show_fragment("atlas")
