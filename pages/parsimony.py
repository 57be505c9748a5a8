"""SURF against K, with the cards of one image redrawn at the chosen K."""

from explorer.app.component import show_fragment

show_fragment("parsimony")
