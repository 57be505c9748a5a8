"""Home: two anonymous cards, a guess, and what the model really predicted."""

from explorer.app.component import show_fragment

show_fragment("home")
