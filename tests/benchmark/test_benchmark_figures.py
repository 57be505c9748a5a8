import numpy as np
import pytest

from explorer.benchmark.charts.errors import class_chart, confusion_chart
from explorer.benchmark.rows import score_row
from explorer.benchmark.tables import benchmark_html
from explorer.figures.chart_layout import labels_beside
from explorer.figures.tables import cell
from explorer.methods.controls import BIAS_ONLY
from explorer.methods.ice import ICE
from explorer.methods.spec import BankSpec


def test_the_papers_figures_appear_only_under_its_name(tiny):
    rows = [score_row(tiny, BankSpec(method, 5)) for method in (ICE, BIAS_ONLY)]
    assert "Table 4a" in benchmark_html(rows, with_paper=True)
    assert "98.9" in benchmark_html(rows, with_paper=True)
    assert "98.9" not in benchmark_html(rows, with_paper=False)


def test_classes_are_charted_worst_first_with_their_names_as_text():
    (bars,) = class_chart(np.array([1.0, 3, 5]), np.array([0, 0, 1]), ["a", "<b>"], "mae")["data"]
    assert (bars["x"], bars["y"]) == (["&lt;b&gt;", "a"], [5, 2])


def test_confusions_are_counted_and_agreements_left_out():
    (dots,) = confusion_chart(np.array([0, 1, 1, 2]), np.array([2, 0, 0, 2]), "abc", "r", "c")[
        "data"
    ]
    assert list(zip(dots["y"], dots["x"], dots["text"], strict=True)) == [
        ("b", "a", "2"),
        ("a", "c", "1"),
    ]


@pytest.mark.parametrize("ys", [(0, 1), (1, 0)])
@pytest.mark.parametrize("heights", [[0.5] * 5, [1, 1, 0.99, 0, 0], [0.3] * 40])
def test_labels_stay_in_the_plot_and_a_line_apart_however_close_their_points(ys, heights):
    layout = labels_beside([(0.5, y, "name") for y in heights], 1, ys, 400)
    levels = sorted(note["y"] * (layout["height"] - 80) for note in layout["annotations"])
    assert min(np.diff([-8.5, *levels, layout["height"] - 80 + 8.5])) > 16.99
    assert sorted(line["y0"] for line in layout["shapes"]) == sorted(heights)


def test_a_tables_figures_have_a_real_minus_and_its_words_keep_their_hyphens():
    assert cell("-0.005", "[-0.012, -0.003]") == "<td>−0.005<small>[−0.012, −0.003]</small></td>"
    assert cell("C-SHAP", "top-1") == "<td>C-SHAP<small>top-1</small></td>"
