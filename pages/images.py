"""Browse the held-out images, or upload one, and see its explanation beside the model."""

import streamlit as st

from explorer.app.address import choose, set_address
from explorer.app.choices import addressed_image, choose_method, class_options, method_options
from explorer.app.gallery import choose_filters, show_thumbnails, uploaded_photo, uploader_key
from explorer.app.image_detail import show_cards, show_outputs, show_summary
from explorer.app.showing import while_embedding
from explorer.app.text import literal, page_heading
from explorer.app.visit import current_visit
from explorer.app.waiting import bank_ready, scores_ready
from explorer.data.images import MAX_FILE_MEGABYTES, SUFFIXES
from explorer.errors import UserError
from explorer.methods.spec import BankSpec
from explorer.views.descriptions import truth_text
from explorer.views.gallery import select_images
from explorer.workspace.explained_image import ExplainedImage

visit = current_visit()
workspace = visit.workspace

heading, uploading = st.columns([3, 1], vertical_alignment="center")
with heading:
    page_heading("Images", "Pick an image to see how far its explanation is from the model.")
with uploading.container(horizontal_alignment="right").popover(
    "Upload a photo", icon=":material/upload:"
):
    upload = st.file_uploader(
        "A photo to explain",
        SUFFIXES,
        key=uploader_key(),
        disabled=bool(workspace.model.obstacle),
        help=workspace.model.obstacle,
        max_upload_size=MAX_FILE_MEGABYTES,
        on_change=set_address,
        kwargs={"rival": None, "patch": None},
    )
# A link to a patch is about its image, so the grid moves below it.
first, second = st.container(), st.container()
detail, gallery = (first, second) if "patch" in st.query_params else (second, first)

with detail:
    title, controls = st.columns([2, 3], vertical_alignment="bottom")
    controls = controls.container(horizontal=True)
    with controls:
        method = choose_method()
        others = {
            name: text for name, text in method_options(workspace).items() if name != method.name
        }
        compared = choose("Compare with", "compare", {"": "Nothing"} | others)
    methods = [method, workspace.method(compared)] if compared else [method]

with gallery:
    filters = choose_filters(workspace)
    has_scores = filters.needs_scores and scores_ready(visit, BankSpec(method))
    scores = workspace.scores.by_image(BankSpec(method)) if has_scores else None
    passing = select_images(workspace.predictions, scores, filters)
    image = addressed_image(workspace)
    if image is None and len(passing):
        image = int(passing[0])
    if not len(passing) and (has_scores or not filters.needs_scores):
        st.info("No held-out image passes these filters.", icon=":material/filter_alt_off:")


def show_chosen() -> None:
    if upload:
        try:
            photo, name = uploaded_photo(workspace, upload), upload.name
        except UserError as error:
            st.error(literal(str(error)), icon=":material/broken_image:")
            return
    elif image is None:
        return
    else:
        photo, name = workspace.photos.open(image), workspace.images.names[image]
    title.header(literal(name), anchor=False)
    if not all([bank_ready(visit, BankSpec(each)) for each in methods]):  # noqa: C419
        return
    with while_embedding(workspace):
        embeddings = workspace.embeddings
        embedding = (
            embeddings.of_photo(photo) if upload or image is None else embeddings.of_image(image)
        )

    by_method = [ExplainedImage(workspace, embedding, BankSpec(each)) for each in methods]
    predicted, *rivals = by_method[0].ranking
    classes, own = workspace.images.classes, None if upload else image
    with controls:
        if workspace.images.outputs.exclusive:
            label = -1 if own is None else int(workspace.images.labels[own])
            likeliest = classes[label if label in rivals else rivals[0]]
            rival = choose("Rival class", "rival", class_options(workspace, rivals), likeliest)
            targets = [predicted, classes.index(rival)]
        else:
            output = choose("Output", "class", class_options(workspace), classes[predicted])
            targets = [classes.index(output)]
    truth = "" if own is None else truth_text(workspace, own, targets[0])
    if own is not None and own not in workspace.images.held_out:
        truth += " This is a training image."
    summary = st.container()
    show_cards(by_method, photo, targets)
    with summary:
        show_summary(by_method, photo, truth)
    show_outputs(by_method, targets)


# The cards are sent first, since they are what a click is waiting for.
with detail:
    show_chosen()
if len(passing):
    with gallery:
        show_thumbnails(workspace, passing, None if upload else image)
