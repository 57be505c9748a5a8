"""Every documented address opens in a browser, and shows what its parameters name."""

import pytest
from browsing import settled
from playwright.sync_api import expect
from released.replaying import LATEST, ROOT_MARK, command, replace_in_text, unpack
from support import serving

from explorer.workspace.building.recent_workspaces import workspace_id

IMAGE = "bus/image_0006.png"


def card(**data):
    return ".surf-card" + "".join(f'[data-{name}="{value}"]' for name, value in data.items())


def chosen(name, value):
    return f'select[name="{name}"][data-value="{value}"]'


def says(text):
    return f"text={text}"


# For each address, what must be on its page. None of that is on the page without parameters.
SHOWN = {
    "/?puzzle=2&method=ice": [says("Image 2 of"), card(method="ice")],
    "/?bars=contributions": [says("its signed contribution")],
    "/?revealed=1&guess=1": [says("The model said"), "text=/Your guess was|You guessed/"],
    f"/images?image={IMAGE}&method=ice&k=3&compare=svd&rival=helicopter": [
        card(image=IMAGE, method="ice", k=3),
        card(image=IMAGE, method="svd", k=3),
        chosen("rival", "helicopter"),
    ],
    "/images?true=truck&sort=emd": [
        '.surf-thumbnail:first-child[data-image^="truck/"]',
        says("by the scores of"),
    ],
    "/images?predicted=boat&surrogate=bus&mistakes=True&disagrees=True": [
        *(chosen("predicted", "boat"), chosen("surrogate", "bus")),
        *(f'input[name="{name}"]:checked' for name in ("mistakes", "disagrees")),
    ],
    "/concepts?class=boat&method=ice&k=3": ['input[data-value="keel"]'],
    "/concepts?class=boat&method=mine": ['input[data-value="mast"]'],
    "/atlas?method=ice&search=hull": [chosen("method", "ice"), says("hull")],
    "/benchmark?against=ice&metric=mae": [says("Each row less ICE")],
    f"/parsimony?method=ice&k=3&image={IMAGE}": [card(image=IMAGE, method="ice", k=3)],
    f"/layers?image={IMAGE}&method=ice&metric=mae": [card(image=IMAGE, method="ice")],
    "/study?view=present&room=1": ['button:has-text("Leave")'],
    "/study?view=design": [says("Attention checks")],
    "/study?view=results": [says("Participants")],
}


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """Returns the server of the latest release's sample, and the fixtures' folder."""
    folder = unpack(LATEST, tmp_path_factory.mktemp("addresses")).resolve()
    replace_in_text(folder, ROOT_MARK, str(folder))
    command(folder, "concepts -w sample --method ice")
    command(folder, "benchmark -w sample --methods ice,svd,craft --k 3,5")
    command(folder, "benchmark -w own --methods ice")
    with serving("serve", "-w", folder / "sample") as server:
        yield server, folder


@pytest.fixture
def address(page, served):
    """The app's, in a browser that has opened the owner's link."""
    page.request.get(served[0].owners_link)
    return served[0].address


@pytest.mark.parametrize("query", SHOWN)
def test_each_parameter_shows_what_it_names(page, address, query):
    page.goto(address + query)
    for selector in SHOWN[query]:
        expect(page.locator(selector).first).to_be_visible()


@pytest.mark.parametrize("path", dict.fromkeys(query.partition("?")[0] for query in SHOWN))
def test_none_of_that_is_shown_unasked(page, address, path):
    page.goto(address + path)
    expect(page.locator("h1, .surf-card").first).to_be_visible()
    settled(page)
    named = [each for query in SHOWN if query.startswith(f"{path}?") for each in SHOWN[query]]
    assert [each for each in named if page.locator(each).count()] == []


def test_another_workspace_is_selected_by_its_id(page, address, served):
    key = workspace_id(served[1] / "own")
    page.goto(f"{address}/concepts?class=boat&method=ice&workspace={key}")
    expect(page.locator('input[data-value="porthole"]')).to_be_visible()


@pytest.mark.parametrize("title", ["Workspaces", "About"])
def test_a_page_without_parameters_opens(page, address, title):
    page.goto(f"{address}/{title.lower()}")
    expect(page.get_by_role("heading", name=title, exact=True)).to_be_visible()
