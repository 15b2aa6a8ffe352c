"""A private copy of PostgreSQL, Redis and PowerShell, installed from conda-forge."""

import asyncio
import fcntl
import hashlib
import os
import platform
import sys
from pathlib import Path

lazy import rattler  # slow to import, and needed once

from portal.launcher.errors import CannotStart

LOCK_FILE = Path(__file__).with_name("tools.lock")


def tools_bin() -> Path:
    """The folder that holds the programs, which the first call installs."""
    pins = LOCK_FILE.read_text()
    prefix = _cache_folder() / f"tools-{hashlib.sha256(pins.encode()).hexdigest()[:12]}"
    complete = prefix / ".complete"
    with prefix.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not complete.exists():
            _install(pins, prefix)
            complete.touch()
    return prefix / "bin"


def _cache_folder() -> Path:
    # Under root, PostgreSQL runs as nobody, who cannot enter root's home.
    if os.geteuid() == 0:
        default = Path("/var/cache/pvs-portal")
    else:
        default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "pvs-portal"
    folder = Path(os.environ.get("PVS_PORTAL_TOOLS") or default).absolute()
    if not folder.exists():
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise CannotStart(
                f"Cannot create {folder} ({error.strerror}). Name another in PVS_PORTAL_TOOLS."
            ) from None
        folder.chmod(0o755)
    status = folder.stat()
    if status.st_uid != os.geteuid() or status.st_mode & 0o022:
        raise CannotStart(
            f"Another user can write to {folder}, so programs in it cannot be trusted. "
            "Remove it, or name a folder of your own in PVS_PORTAL_TOOLS."
        )
    return folder


def _install(pins: str, prefix: Path) -> None:
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        raise CannotStart(
            "The private PostgreSQL, Redis and PowerShell exist for Linux on x86-64 only. "
            "Set DATABASE_URL and REDIS_URL to use your own servers with 'serve'."
        )
    rows = (line.split() for line in pins.splitlines() if not line.startswith("#"))
    specs = [
        f'{name}[version="=={version}", build="{build}", sha256="{sha256}"]'
        for name, version, build, sha256 in rows
    ]

    async def solve_and_install() -> None:
        records = await rattler.solve(
            ["conda-forge"],
            specs,
            gateway=rattler.Gateway(cache_dir=prefix.parent / "index"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(records, prefix, cache_dir=prefix.parent / "packages")

    print("Installing PostgreSQL, Redis and PowerShell (120 MB, once)...", file=sys.stderr)
    umask = os.umask(0o022)
    try:
        asyncio.run(solve_and_install())
    except Exception as error:  # rattler's errors share no base class
        raise CannotStart(
            f"Could not install from conda-forge: {error}\n"
            "Check this machine's network or proxy, then start again."
        ) from error
    finally:
        os.umask(umask)
