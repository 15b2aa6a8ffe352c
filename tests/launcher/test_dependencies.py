import re
import subprocess
import sys
from importlib.metadata import packages_distributions

from tests.support.portal import ROOT, command

IMPORT_ALL = """
import importlib, pkgutil, sys
sys.modules.update(dict.fromkeys(sys.argv[1:]))
import portal.wsgi, portal.broker
portal.broker.app.connection_for_write()
for package in map(importlib.import_module, ["portal", "workers", "lab"]):
    for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        importlib.import_module(module.name)
"""


def test_the_product_needs_no_package_that_only_the_tests_install():
    base, dev = (
        set(re.findall(r"^([\w-]+)==", (ROOT / "requirements" / name).read_text(), re.MULTILINE))
        for name in ("base.txt", "dev.txt")
    )
    hidden = [
        module
        for module, owners in packages_distributions().items()
        if {owner.lower().replace("_", "-") for owner in owners} <= dev - base
    ]
    assert "pytest" in hidden
    environment = command(PVS_PORTAL_SECRET_KEY="unused")["env"]
    done = subprocess.run(
        [sys.executable, "-c", IMPORT_ALL, *hidden], env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
