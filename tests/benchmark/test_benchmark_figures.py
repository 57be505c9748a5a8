import numpy as np

from explorer.benchmark.charts.errors import class_chart, confusion_chart
from explorer.benchmark.rows import score_row
from explorer.benchmark.tables import benchmark_html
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
