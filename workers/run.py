"""What a job's code is handed: its row, its log, its locks and its server."""

import logging
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property

from django.conf import settings
from django.db import DatabaseError, InterfaceError, connection
from django.db.models import Model

from portal.actions import attempts
from portal.models import Farm, Job, Server, VDisk
from workers.remote.transport import Connection, Endpoint

logger = logging.getLogger(__name__)


class Cancelled(Exception):
    pass


class Later(Exception):
    """Give the worker back, and start this job again from its beginning."""

    def __init__(self, why: str, seconds: float = 0) -> None:
        super().__init__(why)
        self.seconds = seconds


class Run:
    def __init__(self, job: Job) -> None:
        self.job = job
        self._cancelled = self._superseded = False
        self._may_cancel = True
        self._span = (0.0, 1.0)

    def subject[Row: Model](self, model: type[Row], parameter: str) -> Row:
        return model._default_manager.get(pk=self.job.parameters[parameter])

    @property
    def farm(self) -> Farm:
        assert self.job.farm
        return self.job.farm

    @property
    def vdisk(self) -> VDisk:
        assert self.job.vdisk
        return self.job.vdisk

    @cached_property
    def server(self) -> Connection:
        return self.connect(None)

    def connect(self, server: Server | None) -> Connection:
        """The way to that very server, or else to whichever answers at the farm's address."""
        farm = self.farm
        address, name = (server.address, server.name) if server else (farm.address, "")
        endpoint = Endpoint(address, farm.username, farm.password, farm.ca_certificate, name)
        return Connection(endpoint, on_log=self.log, on_progress=self.progress)

    def writing(self) -> AbstractContextManager[None]:
        return attempts.holding(self.job)

    def log(self, text: str) -> None:
        self.check()
        attempts.log(self.job, text)

    def step(self, text: str, until: float | None = None) -> None:
        """Begin a step that takes the progress bar to `until`, or a fifth of what remains."""
        start = self.job.progress = self._span[1] if self.job.step else 0.0
        self._span = (start, start + (1 - start) / 5 if until is None else max(start, until))
        self.job.step = text
        self._cancelled = attempts.beat(self.job)
        self.log(text)

    def progress(self, fraction: float) -> None:
        start, end = self._span
        self.job.progress = start + (end - start) * fraction
        self.check()

    def check(self) -> None:
        if self._superseded:
            raise attempts.Superseded
        if self._cancelled and self._may_cancel:
            raise Cancelled

    @contextmanager
    def uncancellable(self) -> Iterator[None]:
        before, self._may_cancel = self._may_cancel, False
        try:
            yield
        finally:
            self._may_cancel = before

    def intend(self, **intent: str | None) -> None:
        attempts.intend(self.job, **intent)

    def need(self, lock: str) -> None:
        """Only before the job has changed anything, as it may have to start again."""
        if not attempts.lock(self.job, lock):
            raise Later("Waiting for another job on this server")

    @contextmanager
    def beating(self) -> Iterator[None]:
        done = threading.Event()
        thread = threading.Thread(target=self._beat_until, args=[done], daemon=True)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()

    def _beat_until(self, done: threading.Event) -> None:
        while not done.wait(min(1, settings.JOB_SILENCE_SECONDS / 10)):
            try:
                self._cancelled = attempts.beat(self.job)
            except attempts.Superseded:
                self._superseded = True
            except (DatabaseError, InterfaceError) as error:
                logger.warning("No heartbeat for %s: %s", self.job, error)
                connection.close()
        connection.close()
