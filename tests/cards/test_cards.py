import csv
import io
import json
import re
from dataclasses import asdict, replace

import pytest
from PIL import Image

from explorer.benchmark.rows import method_curves, score_row
from explorer.cards.card import card_axis, make_card, without_totals
from explorer.cards.checked_card import checked_card
from explorer.cards.explained_image import ExplainedImage
from explorer.cards.html.card import card_html
from explorer.cards.outputs import (
    Outputs,
    Series,
    compare_outputs,
    explanation_table,
    logit_scatter_spec,
)
from explorer.cards.pictures import Pictures, picture_name
from explorer.cards.printing import cards_png
from explorer.figures.tables import csv_text
from explorer.figures.wording import download_name
from explorer.methods.craft import CRAFT
from explorer.methods.ice import ICE
from explorer.methods.spec import BankSpec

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
    assert len(card.concepts) == k
    assert len(card.bars) <= bar_count + 1
    assert all(round(bar.value, 2) for bar in terms[4:] if bar.concept)
    assert sum(bar.value for bar in terms) == pytest.approx(explained.surrogate_logits[0], abs=1e-6)
    assert total.value == pytest.approx(explained.surrogate_logits[0], abs=1e-6)
    *_, gap, model = checked_card(explained, 0).bars
    assert [total.value + gap.value, model.value] == pytest.approx(
        [explained.model_logits[0]] * 2, abs=1e-5
    )


def test_sobol_bars_add_up_to_one_for_any_class(tiny):
    explained, _ = read(tiny, CRAFT)
    for target in explained.ranking[:3]:
        bars = make_card(explained, target, sobol=True).bars
        assert sum(bar.value for bar in bars) == pytest.approx(1)


def test_an_anonymous_card_names_nothing(tiny):
    explained, pictures = read(tiny)
    explained.labels(4).rename(0, "rotor")
    card = make_card(explained, 4, alias="Class 1")
    served = replace(pictures, photo=int(tiny.images.held_out[0]), url=picture_name)
    html = re.sub(
        r'"data:[^"]*"|"kept-[0-9a-f]{32}\.jpg"', "", card_html(card, served, card_axis([card]))
    ).lower()
    assert "class 1" in html
    assert not any(word in html for word in ("helicopter", "rotor", "image_0", "jpg", "href"))


def test_a_name_stays_text_on_the_page_and_in_print(tiny):
    explained, pictures = read(tiny)
    for concept in range(5):
        explained.labels(0).rename(concept, AWKWARD)
    card = make_card(explained, 0)
    html = card_html(card, pictures, card_axis([card]))
    assert "<img src=x>" not in html
    assert "&lt;img src=x&gt; &#34;" in html
    png = Image.open(io.BytesIO(cards_png([card, card], pictures)))
    assert (png.width, round(png.info["dpi"][0])) == (2100, 300)


def test_a_card_can_be_drawn_without_totals_or_numbers(tiny):
    explained, pictures = read(tiny)
    card = without_totals(replace(make_card(explained, 0, alias="One"), subtitle="", note=""))
    html = card_html(card, pictures, card_axis([card]), numbers=False)
    words = re.sub(r"Concept \d", "", re.sub("<[^>]*>", " ", html))
    assert "Bias" in words
    assert not re.search(r"Total|\d", words)
    assert 'data-method="" data-k=""' in html


@pytest.mark.parametrize(
    ("image", "stem"),
    [("ant/image_0007.jpg", "ant-image_0007"), ('猫 "1".PNG', "猫-1"), ("", "image")],
)
def test_a_download_names_its_image(image, stem):
    assert download_name(image, ["ice", "sae"], 5, "cards.png") == f"{stem}-ice-sae-k5-cards.png"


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


def test_a_bias_that_all_classes_share_is_kept_off_the_axis(tiny):
    explained, _ = read(tiny)
    plain = make_card(explained, 0)
    tiny.model.head = replace(tiny.head, bias=tiny.head.bias - 40)
    card = make_card(read(tiny)[0], 0)
    (shared,) = (bar for bar in card.bars if not bar.drawn)
    assert shared.value == pytest.approx(tiny.head.bias.mean())
    assert card.total == pytest.approx(plain.total - 40, abs=1e-4)
    assert card_axis([without_totals(card)])[0] > -20


def test_no_label_of_the_scatter_stands_on_another_dot():
    series = Series(name="", colour="#000000", logits=[0, 1, 8.0, 8.1], probabilities=[])
    outputs = Outputs(titles="abcd", quantity="logit", model=series, surrogates=[series])
    layout = logit_scatter_spec(outputs, [2, 3])["layout"]
    leaders = {(each["x0"], each["y0"]): each["x1"] for each in layout["shapes"][1:]}
    assert {note["text"]: leaders[note["x"], note["y"]] for note in layout["annotations"]} == {
        "c": 8.0,
        "d": 8.1,
    }
