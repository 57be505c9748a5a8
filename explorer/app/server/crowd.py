"""Whether the server has time for views and fits that nobody has asked for yet."""

import time
from dataclasses import dataclass, field

_CROWD, _SECONDS = 4, 5.0


@dataclass
class Crowd:
    """With many visitors at once, each one's prefetches would delay the others' clicks."""

    _last_seen: dict[str, float] = field(default_factory=dict)

    def note(self, visitor: str) -> None:
        self._last_seen = self._recent() | {visitor: time.monotonic()}

    @property
    def is_large(self) -> bool:
        return len(self._recent()) >= _CROWD

    def _recent(self) -> dict[str, float]:
        since = time.monotonic() - _SECONDS
        return {visitor: at for visitor, at in self._last_seen.items() if at > since}
