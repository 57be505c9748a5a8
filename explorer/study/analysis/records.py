"""The answers as tidy rows, and each participant's standing for analysis and for payment."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass, fields
from datetime import UTC, datetime
from typing import Any

from explorer.figures.tables import csv_text
from explorer.study.serving.answers import Answer, Answers, Participant
from explorer.study.serving.journey import screens_for
from explorer.study.serving.prolific import ANONYMOUS, FAILURES_TO_REJECT, PROLIFIC_ID
from explorer.study.study import Study

UNFINISHED, INATTENTIVE = "unfinished", "failed attention checks"
MISUNDERSTOOD = "failed the check of understanding"
APPROVE, MAY_REJECT, RETURN, WAIT = "approve", "may reject", "ask to return", "wait"
COLUMNS = (
    *("participant", "arm", "method", "k", "phase", "trial", "image", "response"),
    *("model_prediction", "true_label", "surrogate_prediction", "correct", "confidence", "seconds"),
    *("candidates", "explanation_shown", "excluded"),
)


@dataclass(frozen=True, kw_only=True)
class Standing:
    """One participant, under their real ID, which paying them takes.

    Attributes:
        minutes: From their consent to their last stored step.
        payment: What Prolific's rules allow, whatever the analysis does with them.
        from_prolific: Prolific knows this ID. Anybody else is paid some other way, if at all.
    """

    participant: str
    arm: str
    started: str
    status: str
    answered: int
    failed_checks: int
    minutes: float
    analysed: bool
    payment: str
    from_prolific: bool


def exclusion(study: Study, person: Participant, answers: Sequence[Answer]) -> str:
    """Return why this participant is left out of the analysis, or nothing if they are not."""
    if len(answers) < len(study.items):
        screen = screens_for(study, person.number, person.arm)[person.step]
        return MISUNDERSTOOD if screen.kind == "dismissed" else UNFINISHED
    return INATTENTIVE if _failed_checks(study, answers) > study.config.allowed_failures else ""


def roster(study: Study) -> list[Standing]:
    """List everybody who consented, in that order."""
    return [_standing(study, *each) for each in Answers(study).everything().items()]


def roster_csv(standings: Sequence[Standing]) -> str:
    """Return the list of participants as CSV, with their real IDs."""
    return csv_text([[field.name for field in fields(Standing)], *map(astuple, standings)])


def trials_csv(study: Study, identified: bool = False) -> str:
    """Return a CSV row for each answered trial, with real IDs only if `identified`."""
    header = [*COLUMNS, "prolific_study", "prolific_session"] if identified else COLUMNS
    rows: list[Sequence[Any]] = [header]
    for person, answers in Answers(study).everything().items():
        arm, excluded = study.arm(person.arm), exclusion(study, person, answers)
        name = person.identity if identified else study.pseudonym(person.identity)
        prolific = (person.prolific_study, person.prolific_session) if identified else ()
        for trial, answer in enumerate(answers, start=1):
            item = study.items[answer.item]
            rows.append(
                [
                    *(name, arm.name, arm.method, arm.k, item.phase, trial, item.image),
                    *(answer.response, item.model_prediction, item.true_label),
                    item.surrogate_predictions.get(arm.name),
                    int(answer.response == item.answer),
                    *(answer.confidence, round(answer.seconds, 3), "|".join(item.candidates)),
                    *(int(arm.name in item.cards), excluded, *prolific),
                ]
            )
    return csv_text(rows)


def _standing(study: Study, person: Participant, answers: Sequence[Answer]) -> Standing:
    excluded, failed = exclusion(study, person, answers), _failed_checks(study, answers)
    if excluded == MISUNDERSTOOD:
        status, payment = MISUNDERSTOOD, RETURN
    elif excluded == UNFINISHED:
        status, payment = UNFINISHED if answers else "answered nothing", WAIT
    else:
        status, payment = "finished", MAY_REJECT if failed >= FAILURES_TO_REJECT else APPROVE
    return Standing(
        participant=person.identity,
        arm=person.arm,
        started=datetime.fromtimestamp(person.consented_at, UTC).isoformat(timespec="seconds"),
        status=status,
        answered=len(answers),
        failed_checks=failed,
        minutes=round((person.step_began_at - person.consented_at) / 60, 1),
        analysed=not excluded,
        payment=payment,
        from_prolific=_is_from_prolific(person),
    )


def _is_from_prolific(person: Participant) -> bool:
    # A researcher may have had Prolific put its IDs into the parameter `id`.
    if person.from_prolific or PROLIFIC_ID.fullmatch(person.identity):
        return True
    # Where it was not recorded, the rest of Prolific's link is the evidence.
    had_its_link = bool(person.prolific_study or person.prolific_session)
    return (
        person.from_prolific is None and had_its_link and not person.identity.startswith(ANONYMOUS)
    )


def _failed_checks(study: Study, answers: Sequence[Answer]) -> int:
    trials = ((study.items[answer.item], answer.response) for answer in answers)
    return sum(item.phase == "attention" and item.answer != response for item, response in trials)


def to_approve(standings: Sequence[Standing]) -> str:
    """Return the IDs for Prolific's bulk form: those to approve, of people who came from there."""
    payable = (each for each in standings if each.payment == APPROVE and each.from_prolific)
    return ",".join(each.participant for each in payable)
