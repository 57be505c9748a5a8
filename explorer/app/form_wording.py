"""A command's messages, in the words of the Workspaces page's form."""

import re

_FIELDS = {
    "--data": "“Images”",
    "--model": "“Model”",
    "--arch": "“Architecture”",
    "--class-names": "“Class names”",
    "--task": "“Task”",
    "--columns": "“Label columns”",
    "--head": "“Head”",
    "-w": "“Workspace name”",
}
_PHRASES = {
    "give -w a workspace or an empty folder": "choose another workspace name",
    "choose another folder with -w": "choose another workspace name",
    "add --head new": "set “Head” to “Train a new one”",
    "add --head own": "set “Head” to “The model’s own”",
    "leave out --head new": "set “Head” to “Tell from the class names”",
}
_FLAG = re.compile(r"(?<![^\s`(])(--[a-z][a-z0-9-]*|-w)(?![\w/-])")
_ELSEWHERE = "this form has no field for that, so use the build command in a terminal"


def in_form_words(message: str) -> str:
    """Flags become the form's fields, and remedies that need other flags are left out."""
    if "; add one of these:" in message:
        return f"{message.partition('; ')[0]}; choose it under “Preprocessing”."
    for phrase, words in _PHRASES.items():
        message = message.replace(phrase, words)
    message = _FLAG.sub(lambda flag: _FIELDS.get(flag[0], flag[0]), message)
    cause, semicolon, remedy = message.partition("; ")
    if semicolon and _FLAG.search(remedy):
        possible = [way for way in remedy.rstrip(".").split(", or ") if not _FLAG.search(way)]
        return f"{cause}; {', or '.join(possible) or _ELSEWHERE}."
    return message
