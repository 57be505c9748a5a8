"""Tables in HTML. assets/theme/cards.css styles them."""

from collections.abc import Iterable, Sequence
from html import escape

from explorer.measures.intervals import Estimate
from explorer.study.trends import METRICS


def cell(text: str, small: str = "", css_class: str = "", tag: str = "td", span: int = 0) -> str:
    attributes = f' class="{css_class}"' if css_class else ""
    if span:
        attributes += f' colspan="{span}"'
    aside = f"<small>{escape(small)}</small>" if small else ""
    return f"<{tag}{attributes}>{escape(text)}{aside}</{tag}>"


def heading(text: str, css_class: str = "", span: int = 0) -> str:
    return cell(text, css_class=css_class, tag="th", span=span)


def estimate_cell(metric: str, estimate: Estimate, css_class: str = "") -> str:
    text = METRICS[metric]
    return cell(text.number(estimate.mean), text.interval(estimate), css_class)


def table(header: Sequence[Sequence[str]], *bodies: Sequence[Sequence[str]]) -> str:
    """From rows of cells. A heavier rule parts one body from the next."""

    def rows(part: Iterable[Sequence[str]]) -> str:
        return "".join(f"<tr>{''.join(row)}</tr>" for row in part)

    body = "".join(f"<tbody>{rows(part)}</tbody>" for part in bodies if part)
    return f'<div class="surf-table"><table><thead>{rows(header)}</thead>{body}</table></div>'


def text_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Each row starts with its title. What follows a figure in brackets is set small."""

    def figure(text: str) -> str:
        value, _, aside = text.partition(" (")
        return cell(value, aside.removesuffix(")"))

    titles = [heading(header[0], "surf-left"), *map(heading, header[1:])]
    return table([titles], [[heading(title), *map(figure, rest)] for title, *rest in rows])
