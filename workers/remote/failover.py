"""A connection to the first of several servers that answers."""

from collections.abc import Callable, Sequence
from typing import Any

from workers.remote.errors import CertificateRejected, RemoteError, Unreachable
from workers.remote.transport import Connection, Endpoint, Record


class FirstToAnswer(Connection):
    """It moves on only while no script has started. From then on it stays with that server.

    A refused sign-in is not tried elsewhere, which would soon lock the account.
    """

    def __init__(
        self,
        endpoints: Sequence[Endpoint],
        on_miss: Callable[[Endpoint, RemoteError], None],
        on_log: Callable[[str], None],
        on_progress: Callable[[float], None],
    ) -> None:
        super().__init__(endpoints[0], on_log, on_progress)
        self._untried, self._on_miss = list(endpoints), on_miss

    def run(self, script: str, parameters: Record, **options: Any) -> Record:
        candidates, self._untried = self._untried, []
        misses: list[RemoteError] = []
        for self.endpoint in candidates:
            try:
                return super().run(script, parameters, **options)
            except (Unreachable, CertificateRejected) as error:
                misses.append(error)
                self._on_miss(self.endpoint, error)
        if len(misses) > 1:
            raise Unreachable(f"None of the farm's {len(misses)} servers answers. {misses[0]}")
        if misses:
            raise misses[0]
        return super().run(script, parameters, **options)
