"""The list of pages. Each is a folder in the project's `pages/`, imported as `explorer.pages.NAME`.

So the pages lie at the top of the project, and an install adds no top-level module of that name.
"""

from explorer.paths import PAGES_FOLDER

MENU = (
    "home",
    "mistakes",
    "images",
    "concepts",
    "atlas",
    "benchmark",
    "parsimony",
    "layers",
    "study",
    "workspaces",
    "about",
)

# With this, Python treats the module as a package whose contents are in that folder.
__path__ = [str(PAGES_FOLDER)]
