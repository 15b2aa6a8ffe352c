"""The pvs-portal command. It imports little, so that the hive commands start at once."""

import argparse
import sys
from pathlib import Path

from portal.launcher.errors import CannotStart
lazy from portal.hive_commands import diff_hives, scan_hives
lazy from portal.launcher import start


def main() -> None:
    arguments = _parser().parse_args()
    try:
        sys.exit(_run(arguments))
    except CannotStart as error:
        sys.exit(f"pvs-portal: {error}")


def _run(arguments: argparse.Namespace) -> int:
    if arguments.command in ("scan-hive", "diff-hives"):
        if arguments.command == "scan-hive":
            return scan_hives(arguments.files, arguments.json)
        return diff_hives(arguments.before, arguments.after, arguments.json)

    if arguments.command == "manage":
        return start.manage(arguments.data, arguments.words)
    if arguments.command == "demo":
        return start.demo(arguments.data, arguments.port, arguments.hives, arguments.lineages)
    return start.serve(arguments.data, arguments.port, arguments.listen)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="pvs-portal", description="Diff, review, merge and rollback for Citrix PVS images."
    )
    commands = parser.add_subparsers(dest="command", required=True)
    demo = commands.add_parser("demo", help="the portal and a stand-in farm")
    serve = commands.add_parser("serve", help="the portal alone, for a real farm")
    manage = commands.add_parser("manage", help="a management command, on a running portal")
    for command, folder in ((demo, "demo"), (serve, "portal"), (manage, "portal")):
        default = Path(".data", folder)
        command.add_argument("--data", type=Path, default=default, metavar="DIR", help=f"{default}")
    for command in (demo, serve):
        command.add_argument("--port", type=_port, default=8000, metavar="N", help="8000")
    demo.add_argument("--hives", type=Path, metavar="DIR", help="real hives for the first lineage")
    demo.add_argument("--lineages", type=int, choices=range(1, 9), default=8, metavar="N", help="8")
    serve.add_argument("--listen", default="127.0.0.1", metavar="ADDRESS", help="127.0.0.1")
    manage.add_argument("words", nargs=argparse.REMAINDER, help="the command and its arguments")

    scan = commands.add_parser("scan-hive", help="check registry hives for damage")
    scan.add_argument("files", nargs="+", type=Path, metavar="FILE")
    diff = commands.add_parser("diff-hives", help="list what differs between two hives")
    diff.add_argument("before", type=Path, metavar="A")
    diff.add_argument("after", type=Path, metavar="B")
    for command in (scan, diff):
        command.add_argument("--json", action="store_true", help="print JSON")
    return parser


def _port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise argparse.ArgumentTypeError("give a number up to 65535, or 0 for any free port")
    return int(text)


if __name__ == "__main__":
    main()
