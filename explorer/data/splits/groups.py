"""Finding the column of a table whose images must stay on one side of the split."""

import re
from collections.abc import Collection

from explorer.data.labels.label_columns import asked_columns
from explorer.data.labels.listing import Reading, folded
from explorer.data.labels.table import Table
from explorer.errors import UserError
from explorer.option_names import option

NO_GROUP = "none"
_ID = r" ?(id|no|nr|number|name|code|uid|#)"
_SURE = re.compile(rf"(patient|participant)({_ID})?|(subject|person|lesion){_ID}")
_LIKELY = re.compile(
    rf"(case|study|slide|video|session|scan|series|group|individual|animal){_ID}|subject"
)


def find_group(table: Table, reading: Reading, used: Collection[int], is_split: bool) -> int | None:
    """The column that was asked for, or one of patients. Any other likely one is asked about."""
    if reading.group:
        return (
            None if reading.group.lower() == NO_GROUP else asked_columns(table, [reading.group])[0]
        )
    if not reading.asks:
        return None
    repeating = {
        column: folded(name)
        for column, name in enumerate(table.header)
        if column not in used
        and 1 < len(table.counts[column]) < len(table.counts[table.path_column])
    }
    if sure := [column for column, name in repeating.items() if _SURE.fullmatch(name)]:
        return min(sure, key=lambda column: len(table.counts[column]))
    for column, name in {}.items() if is_split else repeating.items():
        if _LIKELY.fullmatch(name):
            title = table.header[column]
            raise UserError(
                f"Several images share a {title!r}, and a split that parts them would flatter "
                f"the model; keep them together with {option(f'--group {title}')}, or give "
                f"{option(f'--group {NO_GROUP}')}."
            )
    return None
