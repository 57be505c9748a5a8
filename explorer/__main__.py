"""Lets `python -m explorer` run the `surf-explorer` command."""

from explorer.cli.main import main

main()
