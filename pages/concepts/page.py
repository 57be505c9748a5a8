"""Concepts: a class's patches, importances and heatmaps, with a place to name each concept."""

import numpy as np
from markupsafe import Markup

from explorer.app.fragments import controls
from explorer.app.fragments.draft import PageDraft
from explorer.app.fragments.naming import naming_html, offer_proposals
from explorer.app.fragments.readiness import fit_ahead, keep_colours, missing_concepts
from explorer.cards.card import Bar, patch_classes, shared_axis, shortfall_note
from explorer.cards.html.bars import bars_html
from explorer.cards.html.concept_strips import STRIP_HEATMAPS, heatmap_strips, patch_strip
from explorer.cards.puzzles import opening_image
from explorer.concepts.bank import MAX_K
from explorer.figures.palette import CONCEPT_COLOURS
from explorer.methods.spec import DEFAULT_K, BankSpec
from explorer.workspace.names.concept_labels import ConceptLabels

PARAMETERS = ("class", "method", "k")


def concepts_page(draft: PageDraft) -> Markup:
    workspace, excerpt = draft.workspace, draft.context.excerpt
    images = workspace.images
    options = controls.class_options(workspace, excerpt.classes if excerpt else None)
    opening = images.classes[images.labels[opening_image(workspace)]]
    label = "Class" if images.outputs.exclusive else "Output"
    name, classes = controls.select(
        draft, label, "class", options, opening if opening in options else None
    )
    method, methods = controls.choose_method(draft)
    k, slider = (DEFAULT_K, Markup()) if excerpt else controls.choose_k(draft, method)
    spec, target = BankSpec(method, k), images.classes.index(name)
    rows = missing_concepts(draft, spec, [target]) or _rows_html(draft, spec, target)
    if not excerpt:
        fit_ahead(draft, [spec], [target])
    return draft.render("concepts", fields=[classes, methods], slider=slider, spec=spec, rows=rows)


def _rows_html(draft: PageDraft, spec: BankSpec, target: int) -> Markup:
    workspace, pictures, method = draft.workspace, draft.context.pictures(), spec.method.name
    keep_colours(draft, spec, [target])
    bank, labels = workspace.banks.get(spec, [target]), ConceptLabels(workspace, spec, target)
    concepts = bank.leading_concepts(target, min(spec.k, MAX_K))
    importances = bank.importances[bank.row(target)]
    axis = shared_axis(importances[concepts].tolist())
    colours = [CONCEPT_COLOURS[number] for number in labels.colours()[concepts]]
    examples = _heatmap_images(draft, target)
    cells = np.stack([draft.embedding(image).cells for image in examples])
    heatmaps = bank.heatmaps(cells, target)[..., concepts]
    strips, legend = heatmap_strips(pictures, examples, heatmaps, colours, method)

    rows = []
    for concept, colour, strip in zip(map(int, concepts), colours, strips, strict=True):
        found = workspace.banks.patches(spec, target, concept)
        shown = [
            each for each in found if workspace.images.labels[each.image] not in draft.withheld
        ]
        none = "Its patches are of faces." if found else "This concept fires on no training image."
        found = shown
        classes = patch_classes(workspace, found) if bank.shared else []
        bar = Bar("Importance", float(importances[concept]), colour)
        title, identifier = f"Concept {concept + 1}", labels.identifier(concept)
        if (directions := int(bank.directions[bank.set_of(target), concept])) > 1:
            title += f" · {directions} directions"
        row = {
            "naming": naming_html(draft, labels, concept, title),
            "atlas": draft.link_to("atlas", {"method": method, "k": spec.k, "concept": identifier}),
            "importance": bars_html([bar], axis),
            "patches": patch_strip(pictures, found, colour, method, classes) if found else "",
            "none": none,
            "heatmaps": Markup(strip),
        }
        rows.append(row)
    return draft.render(
        "concept_rows",
        spec=spec,
        rows=rows,
        legend=Markup(legend),
        note=shortfall_note(bank, target, spec.k),
        unmatched=labels.unmatched_names(),
        proposing=offer_proposals(draft, spec),
    )


def _heatmap_images(draft: PageDraft, target: int) -> list[int]:
    """The class's first held-out images or, in a site, those of its images that score highest."""
    predictions, excerpt = draft.workspace.predictions, draft.context.excerpt
    if not excerpt:
        return predictions.held_out_examples(target)[:STRIP_HEATMAPS].tolist()
    rows = np.searchsorted(predictions.images.held_out, excerpt.images)
    order = np.argsort(-predictions.held_out_logits[rows, target], kind="stable")
    return [excerpt.images[place] for place in order[:STRIP_HEATMAPS]]
