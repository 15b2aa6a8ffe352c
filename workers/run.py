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
from portal.actions.servers import note_unreachable
from portal.errors import Refused
from portal.models import Farm, Job, JobKind, Server, VDisk
from portal.models.farms import MOUNT_LOCK
from portal.queries.servers import Wait, servers_to_try, wait_before_mounting
from workers.remote.errors import RemoteError
from workers.remote.failover import FirstToAnswer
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
        """The way to the first server that answers, with which this attempt then stays."""
        # A rollback mounts nothing, and must not wait for a server that is known to be away.
        servers = servers_to_try(self.farm, may_mount=self.job.kind != JobKind.ROLL_BACK)
        endpoints = [self._endpoint(server) for server in servers] or [self._endpoint(None)]
        return FirstToAnswer(endpoints, self._note_miss, self.log, self.progress)

    @property
    def host(self) -> Server:
        """The server that `server` leads to."""
        name = self.server.endpoint.server or self.farm.first_server
        return self.farm.servers.get(name=name)

    def connect(self, server: Server) -> Connection:
        """The way to that very server."""
        return Connection(self._endpoint(server), on_log=self.log, on_progress=self.progress)

    def move_to(self, server: Server) -> None:
        self.server = self.connect(server)

    def _endpoint(self, server: Server | None) -> Endpoint:
        farm = server.farm if server else self.farm
        return Endpoint(
            server.address if server else farm.address,
            farm.username,
            farm.password,
            farm.ca_certificate,
            server.name if server else "",
            farm.authentication,
            tuple(farm.pins),
        )

    def _note_miss(self, endpoint: Endpoint, error: RemoteError) -> None:
        note_unreachable(self.farm, endpoint.server, str(error))
        self.log(str(error))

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
        if lock.startswith(MOUNT_LOCK):
            self.heed(wait_before_mounting(self.job))
        if not attempts.lock(self.job, lock):
            raise Later("Waiting for another job on this server")

    def heed(self, wait: Wait | None) -> None:
        """Background work waits. A person is told at once, unless the wait is brief."""
        if wait and (self.job.is_background or wait.is_brief):
            raise Later(wait.why, wait.seconds)
        if wait:
            raise Refused(wait.why)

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
