"""SURF at earlier layers, and which earlier concepts make a later one."""

from explorer.app.component import show_fragment

show_fragment("layers")
