"""A participant's whole journey, the preview, and the offline slides."""

import re

from browsing import from_menu, settled
from playwright.sync_api import expect
from support import free_port, serving, sign_in

from explorer.methods.ice import ICE
from explorer.methods.spec import BankSpec
from explorer.study.config import Config
from explorer.study.design.freezing import create_study
from explorer.study.serving.answers import ANSWERS_FILE, Answers
from explorer.study.serving.screens import Renderer
from explorer.study.slides.presentation import Presentation
from explorer.study.slides.slide_choice import suggested_images


def answer(page, heading):
    expect(page.get_by_text(heading)).to_be_visible()
    if page.viewport_size["width"] > 860:
        expect(page.locator("legend").first).to_be_in_viewport()
    else:
        for card in page.locator(".surf-card:visible").all():
            assert card.bounding_box()["y"] < page.locator("legend").first.bounding_box()["y"]
    instructed = re.search(r"choose (.*)\.", page.locator("legend").first.inner_text())
    options = page.locator(".options label")
    (options.filter(has_text=instructed[1]) if instructed else options).first.click()
    page.get_by_text("Fairly sure").click()
    page.get_by_role("button", name="Next").click()


def practise(page):
    page.get_by_role("button", name="I agree to take part").click()
    page.get_by_role("button", name="Start", exact=True).click()
    expect(page.get_by_role("button", name="Continue")).to_be_visible()
    if page.locator(".tour").count():
        for stop in (1, 2, 3):
            expect(page.get_by_text(f"How to read a card, {stop} of 3")).to_be_visible()
            page.get_by_role("button", name="Continue").click()
        page.get_by_label("It speaks against the card's class").check()
    page.get_by_label("Wolf, since").check()
    page.get_by_role("button", name="Continue").click()
    for number in (1, 2, 3):
        answer(page, f"Practice {number} of 3")
        expect(page.get_by_role("status")).to_be_in_viewport(ratio=1)
        page.get_by_role("button", name="Continue").click()
    expect(page.get_by_text("That was the practice")).to_be_visible()
    page.get_by_role("button", name="Continue").click()


def test_a_whole_journey_survives_a_reload_and_a_killed_server(page, study):
    serve, port = ("study", "serve", study.folder), free_port()
    with serving(*serve, port=port) as server:
        page.goto(server.address)
        practise(page)
        answer(page, "Question 1 of 10")
        expect(page.get_by_text("Question 2 of 10")).to_be_visible()
        page.reload()
        answer(page, "Question 2 of 10")
        expect(page.get_by_text("Question 3 of 10")).to_be_visible()
        address = page.url
    with page.expect_event("requestfailed"):
        answer(page, "Question 3 of 10")
    page.wait_for_url("chrome-error://*/")
    with serving(*serve, port=port):
        page.goto(address)
        for number in range(3, 11):
            answer(page, f"Question {number} of 10")
        expect(page.get_by_text("DONE42")).to_be_visible()
    (answers,) = Answers(study).everything().values()
    assert sorted(each.item for each in answers) == list(range(13))


def test_a_phone_takes_part_behind_a_tls_proxy(page, tiny, tmp_path, proxy):
    study = create_study(
        tiny, tmp_path / "study", Config(arms=("ice:5",), test_trials=2, consent="Yes.")
    )
    page.set_viewport_size({"width": 390, "height": 720})
    with serving("study", "serve", study.folder) as server:
        page.goto(f"{proxy(server.address)}/?prolific_pid=abc")
        practise(page)
        page.get_by_role("button", name="Instructions").click()
        expect(page.locator("#help .surf-card")).to_be_visible()
        page.get_by_role("button", name="Close").click()
        for number in range(1, 5):
            assert page.evaluate("document.documentElement.scrollWidth") <= 390
            answer(page, f"Question {number} of 4")
        expect(page.get_by_text(study.config.completion_code)).to_be_visible()
    ((person, answers),) = Answers(study).everything().items()
    assert (person.identity, len(answers)) == ("abc", 7)


def test_the_form_is_locked_while_a_study_is_made_with_what_it_shows(page, tiny):
    with serving("serve", "-w", tiny.folder) as server:
        sign_in(page, server.address)
        page.goto(f"{server.address}/study?view=design")
        for label, value in (
            ("Test trials", "4"),
            ("Folder name", "locked"),
            ("Completion code", "NEW1"),
        ):
            page.get_by_label(label).fill(value)
            page.get_by_label(label).press("Enter")
            settled(page)
        expect(page.get_by_text("same 9 images")).to_be_visible()
        page.get_by_role("button", name="Create study").click()
        expect(page.get_by_label("Completion code")).to_be_disabled()
        expect(page.get_by_test_id("stCode").last).to_have_text("NEW1")

        page.goto(f"{server.address}/study?method=ice&k=6")
        page.get_by_label("Concepts per class").select_option("7")
        expect(page).to_have_url(re.compile("k=7"))
        from_menu(page, "Benchmark")
        expect(page.get_by_role("heading", name="Benchmark")).to_be_visible()
        from_menu(page, "Study")
        expect(page.get_by_label("Concepts per class")).to_have_value("7")
        page.get_by_role("button", name="Present", exact=True).last.click()
        expect(page).to_have_url(re.compile("room=1"))
        settled(page)
        page.set_viewport_size({"width": 1366, "height": 768})
        slides = page.frame_locator("iframe")
        for _ in range(3):
            slides.get_by_role("button", name="Next").click()
        expect(slides.get_by_text("Image 1 of 5")).to_be_visible()
        slide, leave = (
            slides.locator(".slide:visible").bounding_box(),
            page.locator(".surf-leave"),
        )
        assert leave.bounding_box()["y"] >= slide["y"] + slide["height"]
        page.keyboard.press("Escape")
        expect(page).not_to_have_url(re.compile("room=1"))

        shown = page.locator(".surf-slides .surf-item")
        page.get_by_role("button", name="Remove").first.dblclick()
        expect(shown).to_have_count(5)
        page.reload()
        expect(shown).to_have_count(5)
        page.go_back()
        expect(page.get_by_text("keeps another talk")).to_be_visible()
        expect(shown).to_have_count(6)
        page.get_by_role("link", name="Results").click()
        expect(page.get_by_text("Open a folder")).to_be_visible()


def test_two_design_tabs_lose_no_text_and_the_file_has_the_latest(page, tiny):
    with serving("serve", "-w", tiny.folder) as server, page.context.new_page() as other:
        sign_in(page, server.address)
        for tab in (page, other):
            tab.goto(f"{server.address}/study?view=design")
            expect(tab.get_by_role("button", name="Design (TOML)")).to_be_visible()
            settled(tab)
        page.get_by_label("Consent").fill("Approved text")
        with page.expect_download() as download:
            page.get_by_role("button", name="Design (TOML)").click()
        assert 'consent = "Approved text"' in download.value.path().read_text()

        other.get_by_label("Consent").fill("A draft")
        other.get_by_label("Title", exact=True).click()
        expect(other.get_by_text("was changed in another tab")).to_be_visible()
        expect(other.get_by_label("Consent")).to_have_value("Approved text")
        expect(other.get_by_test_id("stCode")).to_have_text("A draft")


def test_the_preview_is_the_whole_journey_and_records_nothing(page, study):
    page.set_viewport_size({"width": 1366, "height": 768})
    page.set_content(Renderer(study).preview("ice:5"))
    for button, shown in (
        ("Skip", "Start"),
        ("Back", "I agree"),
        ("Skip", "Start"),
        ("Restart", "I agree"),
    ):
        page.get_by_role("button", name=button).click()
        expect(page.locator("#screen").get_by_role("button", name=shown)).to_be_visible()
    practise(page)
    for place in (0, 1):
        expect(page.locator(".cards .surf-card").nth(place)).to_be_in_viewport(ratio=1)
    for number in range(1, 11):
        answer(page, f"Question {number} of 10")
    expect(page.get_by_text("DONE42")).to_be_visible()
    assert not (study.folder / ANSWERS_FILE).exists()


def test_the_slides_work_offline_from_the_keyboard(page, tiny, tmp_path):
    slides = tmp_path / "slides.html"
    slides.write_text(
        Presentation(tiny, suggested_images(tiny)[:1], BankSpec(ICE, 12)).html(), "utf-8"
    )
    fetched = []
    page.on("request", lambda request: fetched.append(request.url))
    page.clock.install()
    page.goto(slides.as_uri())
    expect(page.get_by_text("How to read a card")).to_be_visible()
    page.keyboard.press("p")
    page.clock.run_for(60_000)
    expect(page.locator(".tour")).to_have_attribute("data-step", "2")
    for key in ("Space", "1"):
        page.keyboard.press(key)
    cards = page.locator(".surf-card").filter(visible=True)
    expect(cards.locator("header b")).to_have_text(["Class 1", "Class 2"])
    for place in (0, 1):
        expect(cards.nth(place)).to_be_in_viewport(ratio=0.99)
    page.keyboard.press("Enter")
    expect(page.get_by_text("The model said")).to_be_visible()
    expect(page.locator(".outcome b").filter(visible=True)).to_have_count(1)
    page.keyboard.press("Enter")
    expect(cards).to_contain_text("rather than")
    for key in ("Enter", "Enter", "+"):
        page.keyboard.press(key)
    expect(cards).to_have_attribute("data-k", "6")
    for key in ("Home", *["Enter"] * 4):
        page.keyboard.press(key)
    expect(page.get_by_text("The model said")).to_be_visible()
    expect(page.locator(".outcome")).to_be_hidden()
    assert fetched == [slides.as_uri()]
