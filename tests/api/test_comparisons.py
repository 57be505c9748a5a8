import json
import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from support import require

from explorer.benchmark.comparison import compare
from explorer.benchmark.latex import benchmark_latex
from explorer.measures.paired import holm, sign_flip_p
from explorer.methods.cdisco import CDISCO
from explorer.methods.controls import BIAS_ONLY, PERFECT, RANDOM
from explorer.methods.ice import ICE
from explorer.methods.spec import BankSpec


def test_seeds_give_one_row_whose_first_run_is_the_plain_one(opened, tiny, run):
    plain = opened.score("cdisco")["mae"].mean
    (row,) = opened.benchmark("cdisco", seeds=3).to_dict("records")
    runs = [tiny.scores.summary(BankSpec(CDISCO, seed=s)).metrics["mae"].mean for s in range(3)]
    assert runs[0] == plain
    assert len(set(runs)) == 3
    assert (row["mae"], row["mae_sd"]) == pytest.approx((np.mean(runs), np.std(runs, ddof=1)))
    report = json.loads(run("benchmark", tiny, "--methods", "cdisco", "--seeds", 3, "--json").out)
    assert report["rows"] == [row]
    assert report["provenance"]["seeds"] == [0, 1, 2]
    assert report["provenance"]["model_hash"] == tiny.manifest.model.key


def test_differences_are_paired_by_image_and_corrected(opened, run):
    others = ["craft", "random", "bias-only"]
    table = opened.benchmark(others, against="ice").set_index("method")
    gaps = [(opened.errors(name).emd - opened.errors("ice").emd).to_numpy() for name in others]
    assert list(table.emd_difference[others]) == pytest.approx([gap.mean() for gap in gaps])
    assert list(table.emd_p[others]) == pytest.approx(holm([sign_flip_p(gap) for gap in gaps]))
    assert (table.emd_difference_low[others] < table.emd_difference_high[others]).all()
    assert np.isnan(table.emd_p["ice"])
    assert "Δ SURF-EMD" in run("benchmark", opened, "--methods", "craft", "--against", "ice").out


def test_a_bank_that_hides_the_head_is_marked_and_never_best(opened):
    weights = {"concept_vectors": opened.head_weight[:, None], "importances": np.ones((6, 1))}
    opened.import_concepts("gamed", weights, "linear")
    methods = ["ice", "craft", "gamed", "perfect"]
    table = opened.benchmark(methods)
    assert list(table.reads_head) == [False, False, True, True]
    lines = opened.latex(methods, columns="mae", intervals=False).splitlines()
    (bold,) = (line for line in lines if r"\textbf" in line)
    assert bold.startswith("{ICE}" if table.mae[0] < table.mae[1] else "{CRAFT}")
    assert r"{gamed (K = 1)$^\dagger$} & 0.00 \\" in lines


def test_the_papers_figures_appear_only_under_its_name(tiny):
    comparison = compare(tiny, [BankSpec(ICE), BankSpec(BIAS_ONLY)])
    assert re.search(r"Table 4a.*98\.9", benchmark_latex(comparison, with_paper=True), re.DOTALL)
    assert not re.search("Table 4a|Ours", benchmark_latex(comparison))


def test_the_latex_compiles_and_fits_a_two_column_paper(tiny, tmp_path):
    require(shutil.which("pdflatex") and shutil.which("pdftotext"), "install TeX and poppler-utils")
    specs = [BankSpec(method) for method in (CDISCO, RANDOM, PERFECT)]
    full = compare(tiny, specs, seeds=2, against=BankSpec(BIAS_ONLY))
    first, *rest = full.entries
    odd = replace(first, row=replace(first.row, method_title="[a]_b & 5% λ#é"))
    full = replace(full, entries=[odd, *rest])
    tables = [
        benchmark_latex(full),
        benchmark_latex(replace(full, metrics=["emd", "mae"])),
        benchmark_latex(compare(tiny, specs), with_paper=True),
        benchmark_latex(compare(tiny, specs), intervals=False),
    ]
    (tmp_path / "paper.tex").write_text(
        r"\documentclass[10pt,twocolumn]{article}\usepackage{booktabs}"
        r"\setlength{\textwidth}{6.875in}\setlength{\columnsep}{0.375in}\begin{document}Text."
        + "\n".join(["", *tables, r"\end{document}"]),
        "utf-8",
    )
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    log = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert log.returncode == 0, log.stdout
    assert "Overfull" not in log.stdout
    text = subprocess.check_output(["pdftotext", "paper.pdf", "-"], cwd=tmp_path, text=True)
    text = " ".join(text.split())
    for expected in ("K = 5", "N = 18", "over 2 seeds", "b & 5%", "Holm-corrected"):
        assert expected in text


def test_charts_show_the_tables_numbers(opened, run, tmp_path):
    asked = {"methods": ["cdisco", "bias-only"], "k": [1, 2]}
    line, level = opened.chart(**asked).figure.data
    assert [*line.y, level.y[0]] == list(opened.benchmark(**asked).emd)
    (dots,) = opened.chart("craft", against="ice", kind="differences", metric="mae").figure.data
    assert list(dots.x) == [opened.benchmark("craft", against="ice").mae_difference[0]]
    for kind in ("scores", "split", "classes", "confusion"):
        file = tmp_path / f"{kind}.pdf"
        run("benchmark", opened, "--methods", "random", "--plot", file, "--chart", kind)
        assert b"/MediaBox [ 0 0 234 " in file.read_bytes()
