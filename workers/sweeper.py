"""Finds lost jobs and lost messages. It needs no queue, and any number may run."""

import logging
import time

from django.db import DatabaseError, InterfaceError, connection

from portal.actions.attempts import sweep
from portal.actions.farms import sync_due_farms

logger = logging.getLogger(__name__)
INTERVAL_SECONDS = 1


def sweep_forever() -> None:
    while True:
        try:
            sweep()
            sync_due_farms()
        except (DatabaseError, InterfaceError) as error:
            logger.warning("PostgreSQL is unreachable: %s", error)
            connection.close()
        time.sleep(INTERVAL_SECONDS)
