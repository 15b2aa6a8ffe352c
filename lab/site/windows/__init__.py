r"""Small Windows trees, and a way to edit them.

make_windows(tree)
with Windows(tree) as windows:
    windows.set(r"SOFTWARE\Vendor\App", {"Server": "sql.example", "Port": 1433})
    windows.write(r"\Program Files\App\app.ini", "[app]\nmode=shared\n")
"""

from pathlib import Path

from lab.site.windows.boot import boot_and_seal
from lab.site.windows.editor import Windows
from lab.site.windows.releases import SERVER_2019, Release
from lab.site.windows.system import install_windows

__all__ = ["Windows", "boot_and_seal", "install_windows", "make_windows"]


def make_windows(
    tree: Path, sidecar: Path | None = None, release: Release = SERVER_2019, control_set: int = 1
) -> None:
    """Fill a folder with a minimal, sound and sealed Windows."""
    with Windows(tree, sidecar) as windows:
        install_windows(windows, release, control_set)
        boot_and_seal(windows, "MASTER")
