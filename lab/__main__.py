"""python -m lab serve | seed"""

import argparse
import importlib
import logging
import signal
import sys
import threading
from pathlib import Path

from lab.server import serving


def serve(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m lab serve")
    parser.add_argument("--data", type=Path, required=True, help="the lab's data folder")
    parser.add_argument("--pwsh", type=Path, required=True, help="the PowerShell program")
    options = parser.parse_args(argv)
    logging.basicConfig(format="lab: %(message)s")
    stopping = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stopping.set())
    try:
        with serving(options.data, options.pwsh.absolute()):
            stopping.wait()
    except OSError as error:
        sys.exit(f"The lab cannot start: {error}. Check --data and --pwsh.")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m lab", description="A stand-in PVS farm.")
    parser.add_argument("command", choices=["serve", "seed"])
    parser.add_argument("options", nargs=argparse.REMAINDER)
    arguments = parser.parse_args()
    if arguments.command == "serve":
        serve(arguments.options)
    else:
        sys.exit(importlib.import_module("lab.site.seed").main(arguments.options))


if __name__ == "__main__":
    main()
