"""The errors that are shown to people as a sentence, without a traceback."""


class UserError(Exception):
    """A problem the user can mend. The message names the cause and the remedy."""


class Unavailable(UserError):
    """Something that has to be downloaded could not be had."""
