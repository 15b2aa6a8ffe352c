"""python -m workers jobs | urgent | sweeper"""

import argparse
import os

import django

lazy from workers.app import work
lazy from workers.sweeper import sweep_forever


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m workers")
    parser.add_argument("role", choices=["jobs", "urgent", "sweeper"])
    parser.add_argument("--concurrency", type=int, default=4)
    arguments = parser.parse_args()
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "portal.settings")
    os.environ.setdefault("CELERY_SKIP_CHECKS", "1")  # Django's, which load every view
    django.setup()
    if arguments.role == "sweeper":
        sweep_forever()
    else:
        work(arguments.role, arguments.concurrency)


if __name__ == "__main__":
    main()
