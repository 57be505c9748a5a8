"""A class's concepts: patches, global importances and heatmaps, with a place to name each."""

from explorer.app.component import show_fragment

show_fragment("concepts")
