"""The answers as tidy rows, and who is excluded from the analysis."""

from collections.abc import Sequence
from typing import Any

from explorer.figures.tables import csv_text
from explorer.study.answers import Answer, Answers
from explorer.study.study import Study

UNFINISHED, INATTENTIVE = "unfinished", "failed attention checks"
COLUMNS = (
    *("participant", "arm", "method", "k", "phase", "trial", "image", "response"),
    *("model_prediction", "true_label", "surrogate_prediction", "correct", "confidence", "seconds"),
    *("candidates", "explanation_shown", "excluded"),
)


def exclusion(study: Study, answers: Sequence[Answer]) -> str:
    """Why this participant is left out, or nothing if they are not."""
    if len(answers) < len(study.items):
        return UNFINISHED
    checks = ((study.items[answer.item], answer.response) for answer in answers)
    failures = sum(
        item.phase == "attention" and item.answer != response for item, response in checks
    )
    return INATTENTIVE if failures > study.config.allowed_failures else ""


def trials_csv(study: Study, identified: bool = False) -> str:
    """One row an answered trial. With `identified`, real IDs stand in place of pseudonyms."""
    arms = {arm.name: arm for arm in study.arms}
    rows: list[Sequence[Any]] = [COLUMNS + ("prolific_study", "prolific_session") * identified]
    for person, answers in Answers(study).everything().items():
        arm, excluded = arms[person.arm], exclusion(study, answers)
        name = person.identity if identified else study.pseudonym(person.identity)
        for trial, answer in enumerate(answers, start=1):
            item = study.items[answer.item]
            rows.append(
                [
                    *(name, arm.name, arm.method, arm.k, item.phase, trial, item.image),
                    *(answer.response, item.model_prediction, item.true_label),
                    item.surrogate_predictions.get(arm.name),
                    int(answer.response == item.answer),
                    *(answer.confidence, round(answer.seconds, 3), "|".join(item.candidates)),
                    *(int(arm.name in item.cards), excluded),
                    *(person.prolific_study, person.prolific_session) * identified,
                ]
            )
    return csv_text(rows)
