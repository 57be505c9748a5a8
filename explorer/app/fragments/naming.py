"""The field in which a concept is named, with the model's proposals beside it."""

from functools import partial

from markupsafe import Markup

from explorer.app.fragments.draft import PageDraft
from explorer.app.fragments.readiness import waiting_for
from explorer.jobs.goals import Job
from explorer.jobs.queue import Lane
from explorer.methods.spec import BankSpec
from explorer.storage.store import make_key
from explorer.workspace.names.concept_labels import ConceptLabels
from explorer.workspace.names.vocabulary import MAX_NAME_LENGTH


def naming_html(draft: PageDraft, labels: ConceptLabels, concept: int, title: str) -> Markup:
    """Return a concept's name field, and register the actions that name it."""
    spec, proposal = labels.spec, labels.proposals().get(concept)
    action = f"name-{spec.method.name}-{spec.k}-{labels.target}-{concept}"
    # An action names its phrase, so that a button which is out of date stores no other.
    phrases = proposal.phrases if proposal else []
    offered = {phrase.text: f"{action}-{make_key(phrase.text)}" for phrase in phrases}
    if draft.context.may_change:
        draft.actions[action] = partial(_rename, labels, concept)
        for phrase, accept in offered.items():
            draft.actions[accept] = partial(_accept, labels, concept, phrase)
    return draft.render(
        "naming",
        title=title,
        action=action,
        name=labels.names().get(concept, ""),
        proposed=proposal.name if proposal else "",
        offered=offered,
        longest=MAX_NAME_LENGTH,
    )


def offer_proposals(draft: PageDraft, spec: BankSpec) -> Markup:
    """Return the offer to propose names, or nothing if they are there or cannot be stored."""
    if not draft.context.queue or draft.context.in_advance or not draft.workspace.banks.has(spec):
        return Markup()
    return waiting_for(draft, Job.for_bank("names", spec.stored), Lane.QUICK, always_ask=True)


def _accept(labels: ConceptLabels, concept: int, phrase: str, typed: str) -> str:
    return _rename(labels, concept, phrase)


def _rename(labels: ConceptLabels, concept: int, name: str) -> str:
    labels.rename(concept, name)
    if saved := labels.names().get(concept):
        return f"Saved: concept {concept + 1} is “{saved}”."
    return f"Saved: concept {concept + 1} has no name."
