"""Saying what a view is waiting for, and fitting the K that it will want next."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

from markupsafe import Markup

from explorer.app.fragments.controls import k_changes, other_ks, select
from explorer.app.fragments.draft import FITTING, Action, PageDraft
from explorer.app.fragments.markup import render
from explorer.errors import UserError
from explorer.jobs.goals import Job
from explorer.jobs.queue import JobQueue, Lane
from explorer.jobs.status import JobStatus, job_status, not_computed
from explorer.methods.spec import BankSpec

_SOON_MS, _LATER_MS = 150, 1000


def missing_concepts(
    draft: PageDraft, spec: BankSpec, targets: Sequence[int] | None = None
) -> Markup:
    """Return what stands in the cards' place until these classes, or all, are fitted."""
    if draft.workspace.banks.has(spec, targets):
        return Markup()
    notice = waiting_for(draft, fitting_job(spec, targets), Lane.SCREEN)
    draft.complete = draft.complete and not notice
    return notice


def missing_scores(draft: PageDraft, spec: BankSpec) -> Markup:
    """Return a notice until the bank is scored. Cards that are being fitted ahead go first."""
    if draft.workspace.scores.has(spec):
        return Markup()
    lane = Lane.AHEAD if draft.needs[Lane.AHEAD] else Lane.QUICK
    return waiting_for(draft, Job.for_bank("scores", spec), lane)


def waiting_notice(draft: PageDraft, job: Job, lane: Lane = Lane.QUICK) -> Markup:
    """Return a notice until the job is done. A view that lacks it is not kept."""
    with suppress(UserError):
        if not job.plan(draft.workspace):
            return Markup()
    draft.complete = False
    return waiting_for(draft, job, lane)


def waiting_for(draft: PageDraft, job: Job, lane: Lane, always_ask: bool = False) -> Markup:
    """Return a job's progress, or a button that starts it, or nothing if it is done."""
    context, queue = draft.context, draft.context.queue
    if context.in_advance or context.excerpt:
        # Planning is slow, so it is left until somebody looks.
        status = JobStatus("blocked", not_computed(job))
    else:
        status = job_status(draft.workspace, queue, job, always_ask)
    if status.state == "done":
        return Markup()
    if status.state == "wanted":
        draft.needs[lane].append(job)
    if status.state in ("wanted", "confirmed"):
        draft.ask_again(poll_ms(status, lane))
    if not (queue and status.button):
        return notice_html(status)
    action = f"{FITTING}{job.key}"
    draft.actions[action] = _as_action(starter(queue, status), job)
    return notice_html(status, action)


def notice_html(status: JobStatus, action: str = "") -> Markup:
    """Return the one drawing of waiting: a sentence, any progress, and a button for `action`."""
    return render("waiting", status=status, action=action)


def starter(queue: JobQueue, status: JobStatus) -> Callable[[Job], None]:
    """Return what the button of a job in this state does."""
    return queue.confirm if status.state == "offered" else queue.retry


def poll_ms(status: JobStatus, lane: Lane) -> int:
    """Return after how many milliseconds to look at a running job again."""
    return _SOON_MS if lane == Lane.SCREEN and status.seconds < 5 else _LATER_MS


def offer_one_of(draft: PageDraft, jobs: Mapping[str, Job]) -> Markup:
    """Return one control for all these jobs, by title, and the progress of any under way."""
    if not jobs:
        return Markup()
    options = {job.key: title for title, job in jobs.items()}
    chosen, chooser = select(draft, "Not computed yet", "compute", options)
    under_way = draft.context.queue.confirmed() if draft.context.queue else []
    shown = (job for job in jobs.values() if job.key == chosen or job in under_way)
    notices = [waiting_for(draft, job, Lane.QUICK, always_ask=True) for job in shown]
    return draft.render("offers", chooser=chooser, notices=notices)


def fit_ahead(draft: PageDraft, specs: Sequence[BankSpec], targets: Sequence[int]) -> None:
    """Prefetch every other K that is fitted for these classes, nearest first, and fit the rest."""
    banks, queue = draft.workspace.banks, draft.context.queue
    if specs[0].method.fixed_k or draft.context.in_advance:
        return
    # Embedding a class for its first fit may be a long job, and none of those starts unasked.
    may_fit: dict[str, bool] = {}
    for k in other_ks(specs[0].k):
        absent = [spec.at(k) for spec in specs if not banks.has(spec.at(k), targets)]
        if not absent:
            draft.neighbours.append(k_changes(k))
        for spec in absent:
            if not (queue and spec.method.fits_in_parts):
                continue
            job, name = fitting_job(spec, targets), spec.method.name
            if name not in may_fit:
                may_fit[name] = job_status(draft.workspace, queue, job).state == "wanted"
            if may_fit[name] and not queue.failure(job):
                draft.needs[Lane.AHEAD].append(job)
                draft.ask_again(_LATER_MS)


def fitting_job(spec: BankSpec, targets: Sequence[int] | None) -> Job:
    """Return the job that fits these classes, or all where they can't be fitted apart."""
    some = sorted(targets) if targets and spec.method.fits_in_parts else None
    return Job.for_bank("bank", spec, some)


def _as_action(act: Callable[[Job], None], job: Job) -> Action:
    def action(typed: str) -> str:
        act(job)
        return ""

    return action
