from dataclasses import replace

from explorer.benchmark.findings import is_best, is_worse_than_nothing, most_faithful
from explorer.benchmark.paper_notes import paper_notes
from explorer.benchmark.rows import Row, method_curves, score_row
from explorer.benchmark.tables import benchmark_html, table_note
from explorer.measures.intervals import Estimate
from explorer.measures.scores import Summary
from explorer.methods.autoencoders.sae import SAE
from explorer.methods.controls import BIAS_ONLY, PERFECT
from explorer.methods.craft import CRAFT
from explorer.methods.ice import ICE
from explorer.methods.mcd import MCD
from explorer.methods.pursuit import PURSUIT
from explorer.methods.spec import BankSpec
from explorer.workspace.building.shipping import SHIPPED
from explorer.workspace.workspace import Workspace

CALTECH = Workspace(SHIPPED.root)


def rows_of(*methods):
    return [score_row(CALTECH, BankSpec(method)) for method in methods]


def made_up(name, mae, top1, **fields):
    metrics = {"mae": Estimate(mae, mae, mae), "top1": Estimate(top1, top1, top1)}
    fields = {"control": False, "imported": False} | fields
    return Row(method=name, method_title=name, k=5, summary=Summary(metrics, 5, 0, {}), **fields)


def test_the_best_method_is_marked_and_so_is_any_that_says_less_than_nothing():
    good, bad = made_up("good", 1, 20), made_up("bad", 5, 90, reads_head=True)
    level = made_up("level", 4.001, 1)
    controls = made_up("perfect", 0, 100, control=True), made_up("bias-only", 4, 1, control=True)
    rows = [good, bad, level, *controls]
    assert [row for row in rows if is_best(rows, row, "mae")] == [good]
    assert [row for row in rows if is_best(rows, row, "top1")] == [good]
    assert [row for row in rows if is_worse_than_nothing(rows, row, "mae")] == [bad]
    html = benchmark_html(rows, with_paper=False)
    assert (html.count("surf-best"), html.count("surf-worse"), html.count("†")) == (2, 1, 1)
    assert "†" in table_note(rows)
    assert table_note([good, *controls]) == ""


def test_the_conclusion_names_the_leader_and_its_paired_lead_and_no_control():
    rows = rows_of(PERFECT, SAE, ICE, PURSUIT, BIAS_ONLY)
    sae, pursuit, nothing = (rows[place].summary.metrics["emd"].mean for place in (1, 3, 4))
    finding = most_faithful(CALTECH, rows)
    assert finding.startswith(
        f"Pursuit is the most faithful of 3, with a SURF-EMD of {pursuit:.3f}."
    )
    assert f"Next is SAE, higher by {sae - pursuit:.3f} [" in finding
    assert finding.endswith(f"Saying nothing scores {nothing:.3f}.")


def test_a_tie_and_a_flattered_leader_are_called_what_they_are():
    (ice,) = rows_of(ICE)
    assert "don't tell them apart" in most_faithful(CALTECH, [ice, ice])
    flattered = replace(rows_of(SAE)[0], reads_head=True)
    assert "use the head's weights, so it is not ranked" in most_faithful(CALTECH, [ice, flattered])
    assert most_faithful(CALTECH, rows_of(PERFECT)) == ""


def test_only_rows_far_from_the_papers_get_a_note_and_it_quotes_the_stored_checks():
    notes = paper_notes(CALTECH, rows_of(CRAFT, SAE, PURSUIT))
    assert list(notes) == ["Every row", "CRAFT"]
    assert notes["CRAFT"].startswith("Top-1 (%) is 66.2, not 90.6.")
    assert "its Top-1 is 64.4. We fit it on 15 images a class" in notes["CRAFT"]
    assert "Whether more would close the gap is untested." in notes["CRAFT"]


def test_the_papers_own_spread_over_models_stands_beside_a_gap():
    notes = paper_notes(CALTECH, rows_of(CRAFT, MCD))
    assert "Top-1 (%) is 51.0 on VGG11 and 8.4 on InceptionV3" in notes["CRAFT"]
    assert "SURF-EMD is 0.738 on VGG11 and 0.327 on InceptionV3" in notes["MCD"]


def test_saes_curve_has_one_answer_which_its_scores_bear_out():
    curves = {curve.method: curve for curve in method_curves(CALTECH)}
    assert "exact" not in curves
    advice, emd = curves["sae"].advice, curves["sae"].of("emd")
    assert advice.reason == "knee"
    assert emd[advice.k].mean - emd[30].mean < (emd[min(emd)].mean - emd[30].mean) / 2
