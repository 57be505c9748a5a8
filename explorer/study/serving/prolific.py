"""What Prolific expects of a study: its link, the way back, and the grounds for rejecting."""

import re
from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import urlencode

from explorer.errors import UserError

# Prolific's rule for studies of five minutes or more. In shorter ones it also accepts one.
FAILURES_TO_REJECT = 2
ANONYMOUS = "anon-"
PROLIFIC_ID = re.compile(r"[0-9a-f]{24}")
EXAMPLE_ADDRESS = "https://study.example.org/"
_PARAMETERS = ("PROLIFIC_PID", "STUDY_ID", "SESSION_ID")


class Arrival(NamedTuple):
    """The visitor whom a link names. `identity` is None if it names nobody."""

    identity: str | None
    study: str
    session: str
    from_prolific: bool


def read_link(query: Mapping[str, str]) -> Arrival:
    """Read the IDs in a link's parameters, whose names may be in any letter case."""
    given = {name.upper(): value.strip() for name, value in query.items()}
    person, study, session = (given.get(name) for name in _PARAMETERS)
    # Someone who has been given an anonymous ID keeps it, and their place.
    if not query.get("PROLIFIC_PID") and query.get("id", "").startswith(ANONYMOUS):
        person = None
    # An empty PROLIFIC_PID stays empty, to be refused: nobody could pay an anonymous ID.
    identity = person or given.get("ID") or person
    return Arrival(identity, study or "", session or "", bool(person))


def study_link(address: str) -> str:
    """Return the link to paste into Prolific, which fills in the placeholders."""
    address = address.strip()
    if not address.startswith(("https://", "http://")) or set(address) & set("?# "):
        raise UserError(
            f"The public address is {address!r}; give one such as {EXAMPLE_ADDRESS}, with no "
            "parameters."
        )
    return f"{address.rstrip('/')}/?" + "&".join(f"{n}={{{{%{n}%}}}}" for n in _PARAMETERS)


def completion_link(code: str) -> str:
    """Return the link that takes a participant back to Prolific with this code."""
    return f"https://app.prolific.com/submissions/complete?{urlencode({'cc': code})}"
