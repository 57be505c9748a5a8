import csv
import io
import json
from dataclasses import asdict

import numpy as np
import pytest
from PIL import Image

from explorer.figures.bars_html import waterfall_html, waterfall_levels
from explorer.figures.card_html import card_html
from explorer.figures.card_png import cards_png
from explorer.figures.overlays import with_regions
from explorer.figures.tables import csv_text
from explorer.methods.registry import CRAFT, ICE
from explorer.methods.spec import BankSpec
from explorer.views.card import card_axis, make_card
from explorer.views.outputs import compare_outputs, explanation_table
from explorer.views.pictures import Pictures
from explorer.views.scores import method_curves, score_row
from explorer.workspace.explained_image import ExplainedImage

AWKWARD = '<img src=x> "$\\bad{$" *a*'


def read(workspace, method=ICE, k=5):
    image = int(workspace.images.held_out[0])
    explained = ExplainedImage(workspace, workspace.embeddings.of_image(image), BankSpec(method, k))
    return explained, Pictures(workspace.photos, workspace.photos.open(image), link={})


@pytest.mark.parametrize(("k", "bar_count"), [(5, 7), (12, 11)])
def test_the_bars_a_person_sees_add_up_to_what_surf_scores(tiny, k, bar_count):
    explained, _ = read(tiny, k=k)
    card = make_card(explained, 0)
    *terms, total = card.bars
    assert len(card.bars) == bar_count
    assert sum(bar.value for bar in terms) == pytest.approx(explained.surrogate_logits[0], abs=1e-6)
    assert total.value == pytest.approx(explained.surrogate_logits[0], abs=1e-6)
    assert waterfall_levels(card)[-2:] == pytest.approx([total.value, explained.model_logits[0]])


def test_sobol_bars_add_up_to_one_for_any_class(tiny):
    explained, _ = read(tiny, CRAFT)
    for target in explained.ranking[:3]:
        bars = make_card(explained, target, sobol=True).bars
        assert sum(bar.value for bar in bars) == pytest.approx(1)


def test_an_anonymous_card_names_nothing(tiny):
    explained, pictures = read(tiny)
    explained.labels(4).rename(0, "rotor")
    card = make_card(explained, 4, alias="Class 1")
    html = card_html(card, pictures, card_axis([card])).lower()
    assert "class 1" in html
    assert not any(word in html for word in ("helicopter", "rotor", "image_0"))


def test_a_name_stays_text_on_the_page_and_in_print(tiny):
    explained, pictures = read(tiny)
    for concept in range(5):
        explained.labels(0).rename(concept, AWKWARD)
    card = make_card(explained, 0)
    html = card_html(card, pictures, card_axis([card])) + waterfall_html(card, (-9, 9))
    assert "<img src=x>" not in html
    assert "&lt;img src=x&gt; &quot;" in html
    png = Image.open(io.BytesIO(cards_png([card, card], pictures)))
    assert (png.width, round(png.info["dpi"][0])) == (2100, 300)


def test_a_region_lies_where_its_concept_fires():
    heatmaps = np.zeros((3, 7, 7))
    heatmaps[0, 1, 5], heatmaps[1, 5, 1] = 9, 0.1
    picture = with_regions(Image.new("RGB", (224, 224)), heatmaps, ["red", "blue", "lime"])
    lit = np.asarray(picture) > 0
    assert lit[48, 176].tolist() == [True, False, False]
    assert lit[176, 48].tolist() == [False, False, True]
    assert not lit[112, 112].any()
    assert not lit[..., 1].any()


def test_the_csv_adds_up_and_is_safe_in_a_spreadsheet(tiny):
    explained, _ = read(tiny)
    rows = list(csv.DictReader(io.StringIO(csv_text(explanation_table([explained], [1])))))

    def total(*quantities):
        return sum(
            float(r["value"]) for r in rows if r["class"] == "boat" and r["quantity"] in quantities
        )

    assert total("bias", "contribution") == pytest.approx(total("surrogate_logit"), abs=1e-6)
    assert csv_text([["=1+1", "@x", -1.5, "a,b"]]) == "'=1+1,'@x,-1.5,\"a,b\"\n"


def test_views_are_plain_data_and_making_them_writes_nothing(tiny):
    explained, _ = read(tiny)
    before = set(tiny.folder.rglob("*"))
    views = [make_card(explained, 0), compare_outputs([explained]), *method_curves(tiny)]
    views.append(score_row(tiny, explained.spec))
    card, *_ = json.loads(json.dumps([asdict(view) for view in views]))
    assert card["bars"][-1]["value"] == pytest.approx(explained.surrogate_logits[0])
    assert set(tiny.folder.rglob("*")) == before
