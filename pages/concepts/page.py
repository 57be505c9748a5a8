"""Concepts: a class's examples, importances and regions, with a place to name each concept."""

import numpy as np
from markupsafe import Markup

from explorer.app.fragments import controls
from explorer.app.fragments.draft import PageDraft
from explorer.app.fragments.naming import naming_html, offer_proposals
from explorer.app.fragments.readiness import fit_ahead, missing_concepts
from explorer.cards.card import Bar, shared_axis, shortfall_note, sign_colour
from explorer.cards.concept import shown_examples
from explorer.cards.html.bars import bars_html
from explorer.cards.html.concept_strips import STRIP_HEATMAPS, example_strip, region_strip
from explorer.cards.puzzles import opening_image
from explorer.concepts.bank import MAX_K
from explorer.concepts.likeness import LEAST_PRESENCE, usual_likeness
from explorer.methods.spec import DEFAULT_K, BankSpec
from explorer.workspace.banks.examples import examples_of
from explorer.workspace.names.concept_labels import ConceptLabels

PARAMETERS = ("class", "method", "k")


def concepts_page(draft: PageDraft) -> Markup:
    """Draw the page."""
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
    bank, labels = workspace.banks.get(spec, [target]), ConceptLabels(workspace, spec, target)
    concepts = bank.leading_concepts(target, min(spec.k, MAX_K))
    importances = bank.importances[bank.row(target)]
    axis = shared_axis(importances[concepts].tolist())
    images = _heatmap_images(draft, target)
    cells = np.stack([draft.embedding(image).cells for image in images])
    heatmaps = bank.heatmaps(cells, target, np.array(concepts, int))
    likeness, known = bank.likeness(cells, target, np.array(concepts, int)), examples_of(workspace)

    rows = []
    for place, concept in enumerate(concepts):
        examples = shown_examples(workspace, spec, target, concept, draft.withheld)
        importance = float(importances[concept])
        title, identifier = f"Concept {concept + 1}", labels.identifier(concept)
        if (directions := int(bank.directions[bank.set_of(target), concept])) > 1:
            title += f" · {directions} directions"
        usual = usual_likeness([each.likeness for each in known.of(spec, target, concept)])
        is_loose = likeness[:, place] / usual < LEAST_PRESENCE
        captions = dict(zip(images, np.where(is_loose, "loose likeness", "").tolist(), strict=True))
        row = {
            "naming": naming_html(draft, labels, concept, title),
            "atlas": draft.link_to("atlas", {"method": method, "k": spec.k, "concept": identifier}),
            "importance": bars_html([Bar("Importance", importance, sign_colour(importance))], axis),
            "examples": examples and example_strip(pictures, examples, method),
            "withheld": not examples and workspace.banks.patches(spec, target, concept),
            "regions": region_strip(
                pictures, captions, heatmaps[..., place], method, STRIP_HEATMAPS
            ),
        }
        rows.append(row)
    return draft.render(
        "concept_rows",
        spec=spec,
        rows=rows,
        is_wide=pictures.aspect > 1,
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
