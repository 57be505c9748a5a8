"""The errors and warnings that are shown to people as a sentence, without a traceback."""


class UserError(Exception):
    """A problem the user can mend. The message names the cause and the remedy."""


class Unavailable(UserError):
    """The error for something that has to be downloaded and could not be had."""


class Interrupted(UserError):
    """The request was sound, but a disk or a cluster gave out. What is done is worth keeping."""


class ConvergenceWarning(UserWarning):
    """A solver reached its limit of steps. The message says what that means for the result."""


class Inapplicable(UserError):
    """The error for a question that has no answer for these workspaces. It names no file."""


def install_hint(extra: str) -> str:
    """Return the end of a message that says how to install one of the project's extras."""
    # The project is not on PyPI, and an extra holds more than the package that it is named after.
    return f"""run pip install -e ".[{extra}]" in the project's folder and environment."""
