"""Whatever was clicked, pressed or gone back to, a page shows what its address names."""

from playwright.sync_api import expect
from support import serving, sign_in
from walking import Walk

from explorer.app.fragments.page_record import all_pages

# Where a page's first view lacks some of its controls, or would wait for many fits.
_QUERIES = {
    "mistakes": "view=labels",
    "images": "method=pursuit",
    "concepts": "method=pursuit",
    "atlas": "concept=3&remove=3,4",
    "parsimony": "method=pursuit",
}
# As the script follows a link, which is much quicker than a load.
_OPEN = """address => {
    history.pushState({}, "", address);
    dispatchEvent(new PopStateEvent("popstate"));
}"""


def test_a_random_walk_on_every_page_never_leaves_it_stale(page, tiny):
    walk = Walk(page)
    with serving("serve", "-w", tiny.folder) as server:
        sign_in(page, server.address)
        page.goto(server.address)
        for name in (name for name, each in all_pages().items() if each.draw and not each.form):
            if name != "home":
                page.evaluate(_OPEN, f"{name}?{_QUERIES.get(name, '')}")
            expect(page.locator(f".surf-page-{name}")).to_be_visible()
            walk.wander(name)
