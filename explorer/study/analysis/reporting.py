"""A study's results as rows of text and as a chart, for the page and the command alike."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from plotly.graph_objects import Figure

from explorer.data.output_types import CLASSES
from explorer.figures import palette
from explorer.figures.chart_layout import axis, chart, guide_line, labels_beside, plain
from explorer.figures.wording import signed
from explorer.measures.metrics import METRICS, metrics_of
from explorer.study.analysis.analysis import ArmResult, Report
from explorer.study.analysis.records import INATTENTIVE, MISUNDERSTOOD, UNFINISHED, Standing
from explorer.study.analysis.trends import Trend

# A cell is a figure and, after it, its interval.
Table = tuple[list[str], list[list[tuple[str, str]]]]

_TREND_UNITS = {"emd": 0.1, "mae": 1}
_EXCLUSIONS = {
    UNFINISHED: "Unfinished",
    MISUNDERSTOOD: "Did not understand",
    INATTENTIVE: "Inattentive",
}


def accuracy_table(report: Report) -> Table:
    """Return each arm's accuracy, with its intervals and p-values."""
    header = ["Arm", "People", "Accuracy (%)", "Model right (%)", "Model wrong (%)"]
    rows = [
        [
            (result.arm.title, ""),
            (str(result.participants), ""),
            *(
                _estimate(result, n, lambda x: f"{100 * x:.1f}")
                for n in ("accuracy", "when_right", "when_wrong")
            ),
            *((_p_text(p), "") for p in (result.p_chance, result.p_naming, result.p_control)),
        ]
        for result in report.arms
    ]
    return [*header, "p, chance", "p, naming", "p, control"], rows


def accuracy_note(report: Report) -> str:
    """Return the sentences that explain the table of accuracy."""
    control = (
        f"the control is “{report.control.title}”" if report.control else "there is no control arm"
    )
    return (
        "How often people named the model's prediction in test trials, with 95% intervals over "
        f"participants. Chance is {report.chance:.0%}, naming the object without thinking of the "
        f"model scores {report.naming:.0%}, and {control}. The p-values are from two-sided "
        "permutation tests, with Holm's correction down each column."
    )


def trend_table(report: Report) -> Table:
    """Return the slopes of accuracy on SURF, across arms and across items."""

    def cell(trend: Trend | None, unit: float) -> tuple[str, str]:
        if not trend:
            return "–", ""
        slope, low, high = (signed(100 * unit * value, 1) for value in trend)
        return slope, f"[{low}, {high}]"

    header = [f"Points per {unit:g} of {METRICS[m].title}" for m, unit in _TREND_UNITS.items()]
    rows = [
        [(f"Across {across}", ""), *(cell(trends[m], unit) for m, unit in _TREND_UNITS.items())]
        for across, trends in report.trends.items()
    ]
    return ["Trend", *header], rows


TREND_NOTE = (
    "The slope of accuracy on SURF, with its 95% interval. It is negative if people do better with "
    "more faithful cards, though arms and items differ in other ways too. It takes two arms with "
    "cards, or test items whose cards were shown and whose own SURF was recorded."
)


def conduct_table(report: Report) -> Table:
    """Return each arm's confidence, time and exclusions."""
    header = ["Arm", "Confidence (1–5)", "Seconds a trial", *_EXCLUSIONS.values()]
    rows = [
        [
            (result.arm.title, ""),
            _estimate(result, "confidence", "{:.2f}".format),
            _estimate(result, "seconds", "{:.1f}".format),
            *((str(result.excluded.get(reason, 0)), "") for reason in _EXCLUSIONS),
        ]
        for result in report.arms
    ]
    return header, rows


CONDUCT_NOTE = (
    "Times are participants' medians, measured at the server, so they include the network. People "
    "counted in the last three columns are left out of every figure."
)


def roster_table(standings: Sequence[Standing]) -> Table:
    """Return a row for each participant, with their status and payment."""
    header = ["Participant", "Arm", "Status", "Answered", "Failed checks", "Minutes", "Analysed"]
    rows = [
        (
            *(each.participant, each.arm, each.status, str(each.answered), str(each.failed_checks)),
            *(f"{each.minutes:.1f}", "yes" if each.analysed else "no"),
            each.payment if each.from_prolific else f"{each.payment} (not from Prolific)",
        )
        for each in standings
    ]
    return [*header, "Payment"], [[(text, "") for text in row] for row in rows]


ROSTER_NOTE = (
    "Everyone who consented. Leaving someone out of the analysis is no ground for withholding pay: "
    "on Prolific, rejecting takes two failed attention checks in a study of five minutes or more."
)


def surf_table(report: Report) -> Table:
    """Return each arm's SURF at the time when the study was created."""
    rows = [
        [
            (r.arm.title, ""),
            *((text.number(r.arm.surf[n]), "") for n, text in metrics_of(CLASSES).items()),
        ]
        for r in report.arms
        if r.arm.surf
    ]
    return ["Arm", *(text.title for text in metrics_of(CLASSES).values())], rows


SURF_NOTE = "Each arm's SURF when the study was created. The Study page plots accuracy against it."


def report_record(report: Report) -> dict[str, Any]:
    """Return the results as `study report --json` prints them."""
    arms = [
        {
            "arm": result.arm.name,
            "participants": result.participants,
            "excluded": result.excluded,
            **{name: estimate._asdict() for name, estimate in result.estimates.items()},
            "p_chance": result.p_chance,
            "p_naming": result.p_naming,
            "p_control": result.p_control,
            "surf": result.arm.surf,
        }
        for result in report.arms
    ]
    return {
        "chance": report.chance,
        "naming": report.naming,
        "control": report.control and report.control.name,
        "arms": arms,
        "trends": {
            across: {metric: trend and trend._asdict() for metric, trend in trends.items()}
            for across, trends in report.trends.items()
        },
    }


def accuracy_against_surf(report: Report, metric: str) -> Figure:
    """Plot each arm's accuracy against its SURF.

    The baselines and the arm without explanations are level lines.
    """
    points: list[dict[str, Any]] = []
    named = []
    baselines = {report.chance: "Chance", report.naming: "Naming the object"}
    if report.naming == report.chance:
        baselines[report.chance] = "Chance, and naming the object"
    levels = [(name, 100 * level, "dot") for level, name in baselines.items()]
    for result in report.arms:
        if not result.participants:
            continue
        mean, low, high = (100 * value for value in result.estimates["accuracy"])
        if result.arm.surf is None:
            levels.append((result.arm.title, mean, "dash"))
            continue
        named.append((result.arm.surf[metric], mean, result.arm.title))
        points.append(
            {
                "type": "scatter",
                "mode": "markers",
                "x": [result.arm.surf[metric]],
                "y": [mean],
                "error_y": {"array": [high - mean], "arrayminus": [mean - low], "width": 4},
                "text": [plain(result.arm.title)],
                "cliponaxis": False,
                "marker": {"color": palette.SURROGATE, "size": 12},
                "hovertemplate": "%{text}: %{y:.1f}% at %{x:.3f}<extra></extra>",
            }
        )
    right = 1.08 * max([1.0, *(point["x"][0] for point in points)])
    named += [(right, y, name) for name, y, _ in levels]
    labels = labels_beside(named, right, [0, 103], 400)
    lines = [guide_line(dash, x0=0, x1=1, xref="paper", y0=y, y1=y) for _, y, dash in levels]
    return chart(
        [*points, *_trend_line(report, metric)],
        labels["height"],
        xaxis=axis(
            f"{METRICS[metric].title} (lower is more faithful)",
            range=[-0.02 * right, right],
        ),
        yaxis=axis("Human accuracy (%)", range=[0, 103]),
        shapes=[*lines, *labels["shapes"]],
        annotations=labels["annotations"],
        margin=labels["margin"],
        showlegend=False,
    )


def _trend_line(report: Report, metric: str) -> list[dict[str, Any]]:
    """The trend across arms, through the mean of the participants that it was fitted to."""
    if not (trend := report.trends["arms"][metric]):
        return []
    fitted = [(r, r.arm.surf[metric]) for r in report.arms if r.arm.surf and r.participants > 1]
    points = np.array([(error, r.estimates["accuracy"].mean) for r, error in fitted])
    x, y = np.average(points, axis=0, weights=[r.participants for r, _ in fitted])
    ends = np.array([points[:, 0].min(), points[:, 0].max()])
    line = {"color": palette.SURROGATE, "width": 1.5}
    heights = 100 * (y + trend.slope * (ends - x))
    return [{"mode": "lines", "x": ends, "y": heights, "line": line, "hoverinfo": "skip"}]


def _estimate(result: ArmResult, name: str, number: Callable[[float], str]) -> tuple[str, str]:
    if name not in result.estimates:
        return "–", ""
    mean, low, high = map(number, result.estimates[name])
    return mean, f"[{low}, {high}]" if result.participants > 1 else ""


def _p_text(p: float | None) -> str:
    return "–" if p is None else "< 0.001" if p < 0.001 else f"{p:.3f}"
