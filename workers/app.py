"""The Celery side of a worker: one task, whose argument is a job's id."""

import gc
import os

from portal.broker import RUN_JOB, app
from workers.runner import run_job

app.task(name=RUN_JOB)(run_job)


def work(queue: str, concurrency: int) -> None:
    gc.set_threshold(500_000)  # large plans make millions of objects, and hardly any garbage
    app.worker_main(
        [
            "--quiet",
            "worker",
            f"--queues={queue}",
            f"--concurrency={concurrency}",
            f"--hostname={queue}-{os.getpid()}@%h",
            "--max-memory-per-child=600000",  # KiB; a big job's heap goes back to the system
            "--without-mingle",
            "--without-gossip",
            "--without-heartbeat",
        ]
    )
