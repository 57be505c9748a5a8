import io
import re
import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from plotly.graph_objects import Figure
from support import require

from explorer.benchmark.charts.errors import class_chart
from explorer.figures.chart_layout import axis, chart
from explorer.figures.printing import paper_style as fonts
from explorer.figures.printing.chart import chart_file

SVG = "{http://www.w3.org/2000/svg}"


def texts(svg):
    return [element.text for element in ElementTree.fromstring(svg).iter(f"{SVG}text")]


def named_chart(*names):
    return Figure(class_chart(np.arange(len(names)) + 1.0, np.arange(len(names)), names, "mae"))


def test_a_chart_is_a_column_wide_vector_figure_whose_names_stay_text():
    figure = named_chart("$x$ & <b>", "boat")
    svg, pdf = chart_file(figure, "svg"), chart_file(figure, "pdf")
    assert {"$x$ & <b>", "boat", "SURF-MAE"} <= set(texts(svg))
    assert ElementTree.fromstring(svg).get("width") == "234pt"
    assert b"<image" not in svg
    assert re.search(rb"/MediaBox \[ 0 0 234 ", pdf)
    assert b"/Type3" not in pdf
    assert b"/Subtype /Image" not in pdf
    assert (svg, pdf) == (chart_file(figure, "svg"), chart_file(figure, "pdf"))


def test_printed_bars_have_the_charts_heights():
    bars = {"type": "bar", "x": ["a", "b"], "y": [1, 3], "marker": {"color": "#FF0000"}}
    png = chart_file(chart([bars], 300, xaxis=axis(), yaxis=axis()), "png")
    red = (np.asarray(Image.open(io.BytesIO(png)).convert("RGB")) == (255, 0, 0)).all(axis=2)
    heights = red.sum(axis=0)[red.any(axis=0)]
    assert heights[-5] / heights[5] == pytest.approx(3, rel=0.03)


def test_a_kind_of_trace_that_cannot_be_drawn_is_not_left_out_in_silence():
    with pytest.raises(ValueError, match="heatmap"):
        chart_file(chart([{"type": "heatmap", "z": [[1]]}], 300), "svg")


def test_cjk_names_are_set_in_an_installed_font():
    require(
        any(ord("鳥") in each for each in fonts.installed_fonts().values()), "install a CJK font"
    )
    require(shutil.which("pdftotext"), "install poppler-utils")
    pdf = chart_file(named_chart("小鳥", "boat"), "pdf")
    assert "小鳥" in subprocess.check_output(["pdftotext", "-", "-"], input=pdf).decode()
    one, other = (chart_file(named_chart(name, "boat"), "png") for name in ("小鳥", "大魚"))
    assert one != other


def test_without_a_font_the_message_names_the_character(monkeypatch):
    monkeypatch.setattr(fonts, "installed_fonts", dict)
    with pytest.warns(UserWarning, match=r"No installed font has U\+9CE5"):
        chart_file(named_chart("鳥"), "png")
    assert fonts.Lettering(embedded=True)("a鳥") == "a[U+9CE5]"
    assert "鳥" in texts(chart_file(named_chart("鳥"), "svg"))
