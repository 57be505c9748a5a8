"""How much of each class's evidence lies off the object, and the concepts that lie there."""

from statistics import fmean

from markupsafe import Markup

from explorer.app.fragments.draft import PageDraft
from explorer.app.fragments.markup import control
from explorer.app.fragments.readiness import missing
from explorer.atlas.atlas import atlas_of
from explorer.atlas.background import background_of
from explorer.atlas.suspects import CAVEAT, suspects
from explorer.figures.tables import text_table
from explorer.figures.wording import counted
from explorer.jobs.goals import Job
from explorer.methods.pursuit import PURSUIT
from explorer.methods.spec import BankSpec

from .concept_tiles import concept_row

_SHOWN = 10


def background_html(draft: PageDraft) -> Markup:
    workspace, spec = draft.workspace, BankSpec(PURSUIT)
    if waiting := missing(draft, Job.for_bank("background", spec)):
        return waiting
    atlas = atlas_of(workspace, spec)
    shares = {
        title: found
        for c, title in enumerate(workspace.titles)
        if (found := background_of(atlas).of_class(c))
    }
    if not shares:
        return control("finding", "No class has training images to measure this on.")
    ordered = sorted(shares, key=lambda title: shares[title].area - shares[title].evidence)
    rows = [
        [title, f"{shares[title].evidence:.0%}", f"{shares[title].area:.0%}"] for title in ordered
    ]
    leads = suspects(atlas)
    return draft.render(
        "background",
        evidence=fmean(each.evidence for each in shares.values()),
        area=fmean(each.area for each in shares.values()),
        tables=[
            text_table(["", "Evidence off it", "Area off it"], part)
            for part in (rows[:_SHOWN], rows[_SHOWN:])
            if part
        ],
        count=counted(len(leads), "suspect"),
        caveat=CAVEAT,
        suspects=[
            concept_row(
                draft,
                draft.context,
                atlas,
                each.concept,
                f"{workspace.titles[each.target]}. {' '.join(each.reasons)}",
            )
            for each in leads[:_SHOWN]
        ],
        more=len(leads) > _SHOWN and draft.link_to("atlas", {"order": "suspects"}),
    )
