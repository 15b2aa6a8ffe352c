import lzma
from contextlib import contextmanager
from pathlib import Path

import pytest

from lab.server import serving
from portal.launcher.tools import tools_bin
from tests.support.browser import browsing
from tests.support.portal import Portal
from tests.support.site import Site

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


@contextmanager
def new_site(tmp_path_factory, pwsh):
    data, lab_folder = tmp_path_factory.mktemp("portal"), tmp_path_factory.mktemp("lab")
    settings = {"PVS_PORTAL_JOB_SILENCE_SECONDS": "10", "PVS_PORTAL_SYNC_SECONDS": "86400"}
    with serving(lab_folder, pwsh) as lab, Portal("serve", data, **settings) as portal:
        lab.set_replication_lag(0)
        yield Site(portal, lab)


@pytest.fixture(scope="session")
def shared_site(tmp_path_factory, pwsh):
    with new_site(tmp_path_factory, pwsh) as site:
        yield site


@pytest.fixture
def own_site(tmp_path_factory, pwsh):
    """For a test whose work would otherwise reach every other test's lineages."""
    with new_site(tmp_path_factory, pwsh) as site:
        yield site


@pytest.fixture
def site(shared_site):
    """A running portal and lab that tests share. Each makes farms and lineages of its own."""
    shared_site.lab.set_replication_lag(0)
    yield shared_site
    shared_site.lab.clear_faults()


@pytest.fixture
def browser():
    with browsing() as browser:
        yield browser
