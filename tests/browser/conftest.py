import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from support import require

PATIENCE_MS = 120_000


@pytest.fixture(scope="module")
def browser():
    chromium = os.environ.get("SURF_CHROMIUM") or shutil.which("chromium")
    require(chromium, "install Chromium, or set SURF_CHROMIUM to a browser of its family")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    with browser.new_context(viewport={"width": 1440, "height": 1000}) as context:
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()
        yield page
        expect(page.get_by_test_id("stException")).to_have_count(0)
