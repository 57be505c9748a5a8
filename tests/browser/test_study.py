"""A participant's whole journey, the preview, and the offline slides."""

import re

from playwright.sync_api import expect
from support import free_port, serving

from explorer.methods.registry import ICE
from explorer.study.answers import ANSWERS_FILE, Answers
from explorer.study.presenting import Presentation, suggested_images
from explorer.study.screens import Renderer


def answer(page, heading):
    expect(page.get_by_text(heading)).to_be_visible()
    instructed = re.search(r"choose (.*)\.", page.locator("legend").first.inner_text())
    options = page.locator(".options label")
    (options.filter(has_text=instructed[1]) if instructed else options).first.click()
    page.get_by_text("Fairly sure").click()
    page.get_by_role("button", name="Next").click()


def practise(page):
    page.get_by_role("button", name="I agree to take part").click()
    page.get_by_role("button", name="Start").click()
    for number in (1, 2, 3):
        answer(page, f"Practice {number} of 3")
        expect(page.get_by_text("The model predicted")).to_be_visible()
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


def test_the_preview_is_the_whole_journey_and_records_nothing(page, study):
    page.set_content(Renderer(study).preview("ice:5"))
    practise(page)
    expect(page.locator(".surf-card")).to_have_count(2)
    for number in range(1, 11):
        answer(page, f"Question {number} of 10")
    expect(page.get_by_text("DONE42")).to_be_visible()
    assert not (study.folder / ANSWERS_FILE).exists()


def test_the_slides_work_offline_from_the_keyboard(page, tiny, tmp_path):
    slides = tmp_path / "slides.html"
    slides.write_text(Presentation(tiny, suggested_images(tiny), ICE, 5).html(), "utf-8")
    fetched = []
    page.on("request", lambda request: fetched.append(request.url))
    page.goto(slides.as_uri())
    expect(page.get_by_text("How to read a card")).to_be_visible()
    for key in ("ArrowRight", "Space", "ArrowRight", "1"):
        page.keyboard.press(key)
    titles = page.locator(".surf-card header b").filter(visible=True)
    expect(titles).to_have_text(["Class 1", "Class 2"])
    page.keyboard.press("Enter")
    expect(page.get_by_text("The model said").filter(visible=True)).to_have_count(1)
    expect(page.locator(".outcome").first).to_have_text(re.compile("guess"))
    assert fetched == [slides.as_uri()]
