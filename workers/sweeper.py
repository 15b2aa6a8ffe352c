"""Finds lost jobs and lost messages. It needs no queue, and any number may run."""

import logging
import time

from django.db import DatabaseError, InterfaceError, connection

from portal.actions.attempts import sweep
from portal.discovery import declared_in

logger = logging.getLogger(__name__)
INTERVAL_SECONDS = 1


def sweep_forever() -> None:
    schedules = list(declared_in("portal.actions", "queue_due_jobs"))
    while True:
        try:
            sweep()
            for schedule in schedules:
                schedule()
        except (DatabaseError, InterfaceError) as error:
            logger.warning("PostgreSQL is unreachable: %s", error)
            connection.close()
        time.sleep(INTERVAL_SECONDS)
