"""Every documented address opens in a browser, and shows what its parameters name."""

import pytest
from browsing import settled
from playwright.sync_api import expect
from released.replaying import LATEST, ROOT_MARK, command, replace_in_text, unpack
from support import serving

from explorer.setup.recent_workspaces import workspace_id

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
    f"/parsimony?method=ice&k=3&image={IMAGE}&limit=0.25": [
        card(image=IMAGE, method="ice", k=3),
        chosen("limit", "0.25"),
    ],
    f"/layers?image={IMAGE}&method=ice&metric=mae": [card(image=IMAGE, method="ice")],
    "/study?view=present&room=1": [says("Leave")],
    "/study?view=design": [says("Design (TOML)")],
    "/study?view=results": [says("Participants")],
}


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """Returns the address of the latest release's sample, and the fixtures' folder."""
    folder = unpack(LATEST, tmp_path_factory.mktemp("addresses")).resolve()
    replace_in_text(folder, ROOT_MARK, str(folder))
    command(folder, "concepts -w sample --method ice")
    command(folder, "benchmark -w sample --methods ice,svd,craft --k 3,5")
    command(folder, "benchmark -w own --methods ice")
    with serving("serve", "-w", folder / "sample") as server:
        yield server.address, folder


def test_each_parameter_shows_what_it_names(page, served):
    for path in dict.fromkeys(address.partition("?")[0] for address in SHOWN):
        addresses = [address for address in SHOWN if address.startswith(f"{path}?")]
        for address in addresses:
            page.goto(served[0] + address)
            for selector in SHOWN[address]:
                expect(page.locator(selector).first, address).to_be_visible()
        page.goto(served[0] + path)
        expect(page.locator("h1, .surf-card").first).to_be_visible()
        settled(page)
        shown = [each for a in addresses for each in SHOWN[a] if page.locator(each).count()]
        assert not shown


def test_another_workspace_is_selected_by_its_id(page, served):
    address, folder = served
    page.goto(f"{address}/concepts?class=boat&method=ice&workspace={workspace_id(folder / 'own')}")
    expect(page.locator('input[data-value="porthole"]')).to_be_visible()


@pytest.mark.parametrize("title", ["Workspaces", "About"])
def test_a_page_without_parameters_opens(page, served, title):
    page.goto(f"{served[0]}/{title.lower()}")
    expect(page.get_by_role("heading", name=title, exact=True)).to_be_visible()
