"""./run test: lint, types and all tests. Given arguments, only pytest runs, with them."""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TOOLS = Path(sys.executable).parent
CHECKS = (
    ["ruff", "check"],
    ["ruff", "format", "--check"],
    ["lint-imports"],
    ["mypy"],
    ["pytest", "-q", "-rs", "--numprocesses=3", "--dist=loadfile", "--no-loadscope-reorder"],
)


def main():
    checks = [["pytest", *sys.argv[1:]]] if sys.argv[1:] else CHECKS
    failed = []
    for tool, *words in checks:
        print(f"== {tool} {' '.join(words)}", flush=True)
        if subprocess.call([TOOLS / tool, *words], cwd=ROOT):
            failed.append(tool)
    if failed:
        sys.exit(f"Failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
