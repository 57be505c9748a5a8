"""A study's results as rows of text and as a chart, for the page and the command alike."""

from collections.abc import Callable
from typing import Any

from plotly.graph_objects import Figure

from explorer.data.output_types import CLASSES
from explorer.figures.layout import axis, chart, guide_line
from explorer.study.analysis import ArmResult, Report
from explorer.study.records import INATTENTIVE, UNFINISHED
from explorer.views import palette
from explorer.views.wording import METRIC_TEXTS, metric_texts

# A cell is a figure and, after it, its interval.
Table = tuple[list[str], list[list[tuple[str, str]]]]


def accuracy_table(report: Report) -> Table:
    header = ["Arm", "People", "Accuracy (%)", "Model right (%)", "Model wrong (%)"]
    rows = [
        [
            (result.arm.title, ""),
            (str(result.participants), ""),
            *(
                _estimate(result, n, lambda x: f"{100 * x:.1f}")
                for n in ("accuracy", "when_right", "when_wrong")
            ),
            *((_p_text(p), "") for p in (result.p_chance, result.p_control)),
        ]
        for result in report.arms
    ]
    return [*header, "p, chance", "p, control"], rows


def accuracy_note(report: Report) -> str:
    control = (
        f"the control is “{report.control.title}”" if report.control else "there is no control arm"
    )
    return (
        "How often people named the model's prediction in test trials, with 95% intervals over "
        f"participants. Chance is {report.chance:.0%} and {control}. The p-values are from "
        "two-sided permutation tests, with Holm's correction down each column."
    )


def conduct_table(report: Report) -> Table:
    header = ["Arm", "Confidence (1–5)", "Seconds a trial", "Unfinished", "Failed checks"]
    rows = [
        [
            (result.arm.title, ""),
            _estimate(result, "confidence", "{:.2f}".format),
            _estimate(result, "seconds", "{:.1f}".format),
            *((str(result.excluded.get(reason, 0)), "") for reason in (UNFINISHED, INATTENTIVE)),
        ]
        for result in report.arms
    ]
    return header, rows


CONDUCT_NOTE = (
    "Times are participants' medians, measured at the server, so they include the network. People "
    "who have not finished, or who failed attention checks, are excluded from every figure."
)


def surf_table(report: Report) -> Table:
    rows = [
        [
            (r.arm.title, ""),
            *((text.number(r.arm.surf[n]), "") for n, text in metric_texts(CLASSES).items()),
        ]
        for r in report.arms
        if r.arm.surf
    ]
    return ["Arm", *(text.title for text in metric_texts(CLASSES).values())], rows


SURF_NOTE = "Each arm's SURF when the study was created. The Study page plots accuracy against it."


def report_record(report: Report) -> dict[str, Any]:
    arms = [
        {
            "arm": result.arm.name,
            "participants": result.participants,
            "excluded": result.excluded,
            **{name: estimate._asdict() for name, estimate in result.estimates.items()},
            "p_chance": result.p_chance,
            "p_control": result.p_control,
            "surf": result.arm.surf,
        }
        for result in report.arms
    ]
    return {
        "chance": report.chance,
        "control": report.control and report.control.name,
        "arms": arms,
    }


def accuracy_against_surf(report: Report, metric: str) -> Figure:
    """One point an arm with explanations. Chance and the arm without are level lines."""
    points: list[dict[str, Any]] = []
    levels = [("Chance", 100 * report.chance, "dot", 0)]
    for result in report.arms:
        if not result.participants:
            continue
        mean, low, high = (100 * value for value in result.estimates["accuracy"])
        if result.arm.surf is None:
            levels.append((result.arm.title, mean, "dash", 1))
            continue
        points.append(
            {
                "type": "scatter",
                "mode": "markers+text",
                "x": [result.arm.surf[metric]],
                "y": [mean],
                "error_y": {"array": [high - mean], "arrayminus": [mean - low], "width": 4},
                "text": [f" {result.arm.title}"],
                "textposition": "middle right",
                "cliponaxis": False,
                "marker": {"color": palette.SURROGATE, "size": 12},
                "hovertemplate": "%{text}: %{y:.1f}% at %{x:.3f}<extra></extra>",
            }
        )
    widest = max([1.0, *(point["x"][0] for point in points)])
    return chart(
        points,
        400,
        xaxis=axis(
            f"{METRIC_TEXTS[metric].title} (lower is more faithful)",
            range=[-0.02 * widest, 1.15 * widest],
        ),
        yaxis=axis("Human accuracy (%)", range=[0, 103]),
        shapes=[guide_line(dash, x0=0, x1=1, xref="paper", y0=y, y1=y) for _, y, dash, _ in levels],
        annotations=[
            {
                "text": name,
                "x": side,
                "xref": "paper",
                "y": y,
                "yanchor": "bottom",
                "showarrow": False,
            }
            for name, y, _, side in levels
        ],
        showlegend=False,
    )


def _estimate(result: ArmResult, name: str, number: Callable[[float], str]) -> tuple[str, str]:
    if name not in result.estimates:
        return "–", ""
    mean, low, high = map(number, result.estimates[name])
    return mean, f"[{low}, {high}]" if result.participants > 1 else ""


def _p_text(p: float | None) -> str:
    return "–" if p is None else "< 0.001" if p < 0.001 else f"{p:.3f}"
