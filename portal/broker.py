"""The Celery app. Redis carries job ids and nothing else, so it may be wiped."""

from celery import Celery
from django.conf import settings

RUN_JOB = "run_job"
JOBS_QUEUE = "jobs"
URGENT_QUEUE = "urgent"  # has a worker of its own, so that a rollback never waits

app = Celery("pvs-portal", broker=settings.REDIS_URL)
app.conf.update(
    task_ignore_result=True,
    task_publish_retry=False,  # the sweeper publishes again
    broker_connection_max_retries=None,
    broker_connection_retry_on_startup=True,
    broker_transport_options={"health_check_interval": 10, "socket_connect_timeout": 2},
    worker_disable_prefetch=True,
    worker_enable_remote_control=False,
    worker_hijack_root_logger=False,
)
