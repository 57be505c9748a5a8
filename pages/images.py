"""Browse the held-out images, or upload one, and see its explanation beside the model."""

from explorer.app.component import show_fragment
from explorer.app.uploading import offer_upload

offer_upload()
show_fragment("images")
