"""What a click changes is in sight, the focus stays where it was, and links keep their choices."""

import itertools
import re
from urllib.parse import parse_qs, urlsplit

import pytest
from browsing import cards_at, drag_k, from_menu
from playwright.sync_api import expect
from support import TOKEN, sign_in

PHONE = {"width": 390, "height": 800}


@pytest.mark.parametrize("method", ["pursuit", "ice"])
def test_the_photo_three_rows_and_both_outputs_are_on_the_first_screen(page, address, method):
    page.set_viewport_size({"width": 1440, "height": 900})
    page.goto(f"{address}/images?method={method}")

    def expect_in_sight(elements, count, side):
        expect(elements).to_have_count(count)
        for element in elements.all():
            expect(element).to_be_in_viewport(ratio=1)
            assert min(element.bounding_box()[each] for each in ("width", "height")) >= side

    expect_in_sight(page.locator(".surf-photo"), 1, 280)
    expect_in_sight(page.locator(".surf-outputs section:has-text('surrogate')"), 2, 100)
    for place in range(3):
        row = page.locator(".surf-concept").nth(place)
        expect(row).to_be_in_viewport(ratio=1)
        expect_in_sight(row.locator(".surf-region, .surf-example"), 5, 80)


def test_a_picture_opens_large_from_its_file_and_escape_closes_it(page, address):
    page.goto(f"{address}/images")
    page.locator(".surf-gap").first.click()
    for kind in ("whole", "region", "example", "remainder .surf-region"):
        picture = page.locator(f".surf-{kind}").first
        picture.click()
        large = picture.locator("> div > img")
        expect(large).to_have_js_property("naturalWidth", 896)
        expect(large).to_be_in_viewport(ratio=1)
        assert large.bounding_box()["width"] > 500
        page.keyboard.press("Escape")
        expect(large).to_be_hidden()


def test_an_accepted_name_shows_in_its_field_which_takes_the_focus(page, address):
    sign_in(page, address)
    page.goto(f"{address}/concepts?method=ice&class=lamp")
    naming = page.locator(".surf-naming").first
    field = naming.locator("input")
    for text in ("my own", ""):
        field.fill(text)
        field.press("Enter")
        expect(naming.locator(".surf-chip")).to_have_count(0 if text else 4)
    phrase = (chip := naming.locator(".surf-chip").nth(1)).inner_text()
    chip.press("Enter")
    expect(field).to_have_value(phrase)
    expect(field).to_be_focused()

    field.fill("")
    field.press("Enter")
    expect(chip).to_be_visible()
    field.press_sequentially("half a na")
    chip.click(delay=300)
    expect(page.get_by_text(f"is “{phrase}”")).to_be_visible()
    expect(field).to_have_value(phrase)
    expect(field).to_be_focused()


def test_typing_and_dragging_outlast_a_redraw(page, address):
    def altered(route):
        """Every answer differs from the last, as it does while a job is under way."""
        if route.request.method == "GET":
            return route.fulfill(status=204)
        answer, mark = route.fetch().json(), f'data-drawn="{next(counter)}"'
        for start in ("<div ", "<input "):
            answer["html"] = answer["html"].replace(start, f"{start}{mark} ")
        answer["html"] = answer["html"].replace("<div ", '<div data-again="100" ', 1)
        return route.fulfill(json=answer)

    def wait_for_a_redraw(control):
        expect(control).not_to_have_attribute("data-drawn", control.get_attribute("data-drawn"))

    counter = itertools.count()
    sign_in(page, address)
    page.goto(f"{address}/concepts?method=pursuit")
    page.route("**/surf/view/**", altered)
    drag_k(page, 5, 8, release=False)
    expect(page.locator(".surf-rows")).to_have_attribute("data-k", "8")
    wait_for_a_redraw(page.get_by_role("slider"))
    page.mouse.up()
    expect(page).to_have_url(re.compile("k=8"))

    field = page.locator(".surf-naming input").first
    field.fill("wng")
    field.press("Home"), field.press("ArrowRight")
    wait_for_a_redraw(field)
    page.keyboard.type("i")
    expect(field).to_have_value("wing")
    field.fill("")
    page.unroute_all(behavior="ignoreErrors")


def test_a_focused_bar_is_redrawn_and_a_lost_focus_moves_next_door(page, address):
    page.goto(f"{address}/images?method=pursuit")
    card = page.locator(".surf-card").first
    first, bar = card.get_attribute("data-image"), card.locator(".surf-concept").first
    bar.locator(".surf-name").click()
    page.keyboard.press("ArrowRight")
    expect(card).not_to_have_attribute("data-image", first)
    expect(bar).to_be_focused()
    with page.context.new_page() as fresh:
        fresh.goto(page.url)
        expect(bar).to_have_text(fresh.locator(".surf-concept").first.text_content())

    card.get_by_role("button", name="Switch off").first.click()
    card.get_by_role("link", name="Switch all on").press("Enter")
    expect(page.get_by_text("With those off")).to_have_count(0)
    expect(card.get_by_role("button", name="Switch off").last).to_be_focused()


def test_renaming_in_an_atlas_sorted_by_name_stays_on_its_concept(page, address):
    sign_in(page, address)
    page.goto(f"{address}/atlas?method=sae&order=name")
    concept = page.locator("section[data-concept]").get_attribute("data-concept")
    page.locator(".surf-naming input").fill("zzz")
    page.keyboard.press("Enter")
    expect(page.get_by_text("is “zzz”")).to_be_visible()
    expect(page.locator("section[data-concept]")).to_have_attribute("data-concept", concept)


def test_the_menu_keeps_the_method_and_a_patch_keeps_k(page, address):
    page.goto(f"{address}/parsimony?method=pursuit&k=7")
    page.locator(".surf-example").first.click()
    page.get_by_role("link", name="Explain it").click()
    expect(page.get_by_role("heading", name="Images")).to_be_visible()
    expect(cards_at(page, 7).first).to_be_visible()
    from_menu(page, "Concepts")
    expect(page.locator(".surf-rows")).to_have_attribute("data-method", "pursuit")


@pytest.mark.parametrize("size", [PHONE, {"width": 1280, "height": 800}])
def test_the_atlas_brings_a_chosen_concept_into_sight(page, address, size):
    page.set_viewport_size(size)
    page.goto(f"{address}/atlas")
    concept = (entry := page.locator(".surf-entry").nth(9)).get_attribute("data-concept")
    entry.click()
    expect(page.locator(f'section[data-concept="{concept}"] .surf-naming')).to_be_in_viewport()


def test_on_a_phone_results_stand_by_their_controls_and_the_menu_closes(page, address):
    page.set_viewport_size(PHONE)
    page.goto(f"{address}/images?method=pursuit")
    page.get_by_role("button", name="Switch off").first.click()
    expect(page.get_by_text("With those off").first).to_be_in_viewport()
    page.get_by_test_id("stExpandSidebarButton").click()
    page.get_by_role("link", name="Choosing K").click()
    expect(page.locator(".surf-finding")).to_contain_text("For Pursuit, choose K = ")
    expect(page.get_by_role("link", name="Benchmark")).not_to_be_in_viewport()
    expect(page.locator(".surf-finding")).to_be_in_viewport(ratio=1)


def test_on_a_phone_the_answer_and_the_next_photo_come_into_sight(page, address):
    page.set_viewport_size(PHONE)
    page.goto(address)
    reveal = page.get_by_role("button", name="Reveal")
    reveal.evaluate("button => button.scrollIntoView({block: 'end'})")
    reveal.click()
    expect(page.locator(".surf-verdict")).to_be_in_viewport(ratio=0.99)
    expect(page.get_by_role("heading", name="The model said")).to_be_in_viewport(ratio=0.99)
    page.get_by_role("button", name="Another one").click()
    expect(reveal).to_be_attached()
    expect(page.locator(".surf-shown img")).to_be_in_viewport(ratio=0.99)


def test_the_keyboard_stays_on_another_one_and_soon_reaches_the_csv(page, address):
    page.goto(f"{address}/?revealed=1")
    (another := page.get_by_role("button", name="Another one")).press("Enter")
    expect(page.get_by_role("button", name="Reveal")).to_be_visible()
    expect(another).to_be_focused()

    page.goto(f"{address}/images?method=pursuit")
    page.get_by_label("True class").focus()
    reached = []
    for _ in range(30):
        page.keyboard.press("Tab")
        reached.append(page.evaluate("document.activeElement.textContent"))
    assert "Numbers (CSV)" in reached


def test_a_failed_download_or_upload_says_why(page, address, tmp_path):
    page.goto(f"{address}/images")
    page.route("**/surf/file/**", lambda route: route.abort())
    page.get_by_role("button", name="Numbers (CSV)").click()
    expect(page.locator(".surf-said")).to_contain_text("cut short")

    field, said = page.get_by_label("Upload a photo"), page.locator(".surf-said")
    (tmp_path / "notes.jpg").write_text("no picture")
    field.set_input_files(tmp_path / "notes.jpg")
    expect(said).to_contain_text("notes.jpg is not an image")
    (tmp_path / "large.jpg").write_bytes(bytes(50 * 2**20 + 1))
    field.set_input_files(tmp_path / "large.jpg")
    expect(said).to_contain_text("over 50 MB")
    page.route("**/surf/upload*", lambda route: route.abort())
    field.set_input_files(tmp_path / "notes.jpg")
    expect(said).to_contain_text("did not reach the app")
    assert "upload" not in page.url


def test_reveal_answers_before_a_method_is_fitted(page, address):
    page.goto(f"{address}/?method=mp-sae")
    page.get_by_role("button", name="Reveal").click()
    expect(page.get_by_role("heading", name="The model said")).to_be_visible()


def test_a_talk_names_its_classes_fits_a_room_and_outlasts_a_visit(page, address):
    page.set_viewport_size({"width": 1366, "height": 768})
    page.goto(f"{address}/?token={TOKEN}")
    page.goto(f"{address}/study?method=pursuit&k=20")
    expect(page.locator(".surf-item").nth(2)).to_be_visible()
    last = page.locator(".surf-item").last.get_attribute("data-image")
    page.get_by_role("button", name="Remove").last.click()
    expect(page.locator(f'.surf-item[data-image="{last}"]:visible')).to_have_count(0)
    expect(page).to_have_url(re.compile("images="))
    chosen = page.url
    page.get_by_role("button", name="Present", exact=False).last.click()
    deck = page.frame_locator("#surf-frame")
    leave = page.get_by_role("button", name="Leave").bounding_box()
    assert leave["y"] > 700
    quiz = deck.locator(".quiz").first
    expect(quiz.locator('[data-on="1"] .sentence')).to_contain_text(
        re.compile("bars (put|can.t tell) (Helicopter|Airplane)")
    )
    assert quiz.locator('.cards[data-on="0"] .surf-card-body > .surf-concept').count() <= 10
    page.goto(f"{address}/study")
    expect(page).to_have_url(re.compile("images="))
    assert (
        parse_qs(urlsplit(page.url).query)["images"] == parse_qs(urlsplit(chosen).query)["images"]
    )


def test_rows_that_are_unfolded_right_after_a_step_of_k_are_the_new_ones(page, address):
    page.goto(f"{address}/parsimony?method=craft&k=20")
    expect(cards_at(page, 20)).to_have_count(2)
    # With no timer to do it later, only the click can bring the folded rows up to date.
    page.evaluate("() => { window.setTimeout = () => 0; }")
    page.get_by_role("slider").press("ArrowRight")
    fold = cards_at(page, 21).first.locator(".surf-others").first
    fold.locator("summary").first.click()
    shown = fold.text_content()
    page.reload()
    expect(fold).to_have_text(shown)


def test_a_label_of_the_trade_off_chart_has_its_points_colour(page, address):
    page.goto(f"{address}/benchmark")
    (chart := page.locator("[data-figure]:visible").first).scroll_into_view_if_needed()
    expect(dots := chart.locator(".annotation-text", has_text="●")).not_to_have_count(0)
    assert len(set(dots.evaluate_all("dots => dots.map(dot => getComputedStyle(dot).fill)"))) > 5
