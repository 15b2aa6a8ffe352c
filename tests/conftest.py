import lzma
from pathlib import Path

import pytest

from portal.launcher.tools import tools_bin

REAL_HIVES = Path(__file__).resolve().parents[2] / "shared" / "hives"


@pytest.fixture(scope="session")
def pwsh():
    return tools_bin() / "pwsh"


@pytest.fixture(scope="session")
def real_hives():
    """The folder of hives written by Windows, which cannot ship with the project."""
    if not REAL_HIVES.is_dir():
        pytest.skip("../shared/hives is absent")
    return REAL_HIVES


@pytest.fixture(scope="session")
def real_hive(real_hives):
    return lambda name: lzma.decompress((real_hives / f"{name}.xz").read_bytes())
