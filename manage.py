#!/usr/bin/env python3
"""Django's command line. `./run manage` runs it with the settings of a data folder."""

import os

from django.core.management import execute_from_command_line

if __name__ == "__main__":
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "portal.settings")
    execute_from_command_line()
