"""The record of the page "Benchmark"."""

from explorer.app.fragments.page_record import Page

from .page import PARAMETERS, benchmark_page

PAGE = Page(
    title="Benchmark",
    icon="leaderboard",
    section="Measure",
    draw=benchmark_page,
    parameters=PARAMETERS,
    site_file="benchmark.html",
)
