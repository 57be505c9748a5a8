"""The app's pages, a folder each. They are imported as `explorer.pages.NAME`."""
