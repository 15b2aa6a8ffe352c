"""./run bench [NAME...]: each file here has a `run` that prints a table."""

import sys
from importlib import import_module
from pathlib import Path

names = sorted(file.stem for file in Path(__file__).parent.glob("[!_]*.py"))
if unknown := set(sys.argv[1:]) - set(names):
    sys.exit(f"No benchmark is named {', '.join(unknown)}. Choose from: {', '.join(names)}.")
for name in sys.argv[1:] or names:
    print(f"\n== {name}", flush=True)
    import_module(f"tests.benchmarks.{name}").run()
