import struct
from datetime import UTC, datetime, timedelta
from xml.etree import ElementTree

import pytest

from lab.farm import Lab
from lab.regf import Hive
from lab.site import build, story
from lab.site.story import DESKTOP, ENVIRONMENTS, LINEAGES, PROD, TEST
from lab.site.windows import Windows
from tests.lab.regf_reading import libregf_contents

CONFIG = "Windows/System32/config"
MACHINE_CONFIG = "Windows/Microsoft.NET/Framework64/v4.0.30319/Config/machine.config"
CORRUPTED = (story.LEGACY_IE9, story.LEGACY_IE10, story.LEGACY_IE11)


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    lab = Lab(tmp_path_factory.mktemp("site"))
    build(lab, None)
    return lab


def top(lab, lineage, environment, back=0):
    name = lineage.vdisk(environment)
    return lab.tree(name, lab.read().vdisks[name].highest.number - back)


def files(tree):
    return {str(p.relative_to(tree)): p.read_bytes() for p in tree.rglob("*") if p.is_file()}


def registry(tree, hive):
    return libregf_contents((tree / CONFIG / hive).read_bytes())


def text(string):
    return (1, f"{string}\0".encode("utf-16-le"))


def test_the_site_has_its_farms_and_nothing_open(lab):
    state = lab.read()
    assert [len(state.servers_of(farm)) for farm in state.farms] == [2, 2]
    assert len(state.vdisks) == 16
    for vdisk in state.vdisks.values():
        dates = [version.created for version in vdisk.versions]
        assert 3 <= len(dates) <= 5
        assert dates == sorted(dates)
        assert dates[-1] < datetime.now(UTC) - timedelta(days=1)
        assert {version.access for version in vdisk.versions} == {"production"}
        types = {device.type for device in state.devices.values() if device.vdisk == vdisk.name}
        assert types == {"maintenance", "test", "production"}


def test_building_again_gives_the_same_bytes_and_resumes_after_an_interruption(lab, tmp_path):
    other = Lab(tmp_path)
    build(other, None, lineages=1)
    assert list(other.read().vdisks) == [DESKTOP.vdisk(TEST), DESKTOP.vdisk(PROD)]
    half_built = other.tree(story.LEGACY_IE9.vdisk(TEST), 0)
    half_built.mkdir(parents=True)
    (half_built / "stray").touch()

    build(other, None, lineages=3)

    assert len(other.read().vdisks) == 6
    for name in other.read().vdisks:
        assert files(other.folder / "disks" / name) == files(lab.folder / "disks" / name)


@pytest.mark.parametrize("lineage", LINEAGES, ids=lambda lineage: lineage.short_name)
def test_each_image_is_sealed_and_names_only_its_own_environment(lab, lineage):
    for environment, other in (ENVIRONMENTS, ENVIRONMENTS[::-1]):
        tree = top(lab, lineage, environment)
        software = registry(tree, "SOFTWARE")
        assert software["Login Consultants", "BISF"]["LIC_BISF_PersState"] == text("AfterPrep")
        controllers = software["Citrix", "VirtualDesktopAgent"]["ListOfDDCs"]
        assert controllers == text(environment.values["ddc"])
        everything = b"".join(files(tree).values())
        for name in other.values.values():
            assert name.encode() not in everything
            assert name.encode("utf-16-le") not in everything


@pytest.mark.parametrize("lineage", LINEAGES, ids=lambda lineage: lineage.short_name)
def test_old_corruption_is_in_the_branches_and_nowhere_else(lab, lineage):
    for environment in ENVIRONMENTS:
        tree = top(lab, lineage, environment)
        assert bool(Hive.load(tree / "Users/Default/NTUSER.DAT").healed) == (lineage in CORRUPTED)
        assert any((tree / MACHINE_CONFIG).read_bytes()) != (lineage in CORRUPTED)
        assert not any(Hive.load(hive).healed for hive in (tree / CONFIG).iterdir())


def test_the_files_of_a_sound_image_are_valid_in_their_formats(lab):
    checked = set()
    for name, data in files(top(lab, story.FINANCE, TEST)).items():
        suffix = name.rpartition(".")[2]
        if suffix in ("exe", "dll", "sys"):
            size, start = struct.unpack_from("<II", data, data.index(b".rdata") + 16)
            assert (data[:2], data[data[60] :][:4], start + size) == (b"MZ", b"PE\0\0", len(data))
        elif suffix in ("xml", "config", "mum"):
            assert len(ElementTree.fromstring(data))
        elif suffix == "msi":
            assert (data[:4].hex(), len(data) % 512) == ("d0cf11e0", 0)
        else:
            continue
        checked.add(suffix)
    assert len(checked) == 7


def test_an_application_arrives_in_the_first_lineages_last_test_version(lab):
    before, after = top(lab, DESKTOP, TEST, back=1), top(lab, DESKTOP, TEST)
    old, new = registry(before, "SOFTWARE"), registry(after, "SOFTWARE")
    runtime, folder = ("Larkspur", "Runtime"), "Program Files/Larkspur"

    assert ("Larkspur", "Ledger") not in old
    assert {kind for kind, _ in new["Larkspur", "Ledger"].values()} == set(range(12))
    assert new["Larkspur", "Ledger"]["DatabaseServer"] == text(TEST.values["sql"])
    assert ("ControlSet001", "Services", "LarkspurLedger") in registry(after, "SYSTEM")
    assert old.keys() - new.keys() == {(*runtime, "Plugins", "Fax")}
    assert old[runtime].keys() - new[runtime].keys() == {"LegacyMode"}
    assert old[runtime]["ApiLevel"] != new[runtime]["ApiLevel"]

    old, new = files(before / folder), files(after / folder)
    assert TEST.values["sql"].encode() in new["Ledger/Ledger.exe.config"]
    assert "Ledger/LarkspurLedger.exe" in new
    assert old.keys() - new.keys() == {"Runtime/fax.dll"}
    assert [name for name in old if new.get(name, old[name]) != old[name]] == [
        "Runtime/runtime.dll"
    ]
    assert files(top(lab, DESKTOP, PROD) / folder) == old


def test_only_prod_has_the_hotfix(lab):
    hotfix = ("Operations", "Hotfixes", "HF-0042")
    assert hotfix in registry(top(lab, DESKTOP, PROD), "SOFTWARE")
    assert hotfix not in registry(top(lab, DESKTOP, TEST), "SOFTWARE")


def test_finance_has_three_timeouts_and_prod_on_the_second_control_set(lab):
    trees = [top(lab, story.FINANCE, *at) for at in ((TEST, 1), (TEST, 0), (PROD, 0))]
    assert len({registry(tree, "SOFTWARE")["Harrow", "Payroll"]["Timeout"] for tree in trees}) == 3
    system = registry(trees[2], "SYSTEM")
    assert system["Select",]["Current"] == (4, b"\2\0\0\0")
    assert ("ControlSet002", "Services", "BrokerAgent") in system


def test_pharmacy_has_a_test_name_inside_a_dll(lab):
    library = top(lab, story.CLINICAL, TEST) / "Program Files/Alder/Pharmacy/Pharmacy.Data.dll"
    assert TEST.values["sql"].encode("utf-16-le") in library.read_bytes()


def test_the_first_lineage_can_stand_on_real_hives(real_hives, tmp_path):
    lab = Lab(tmp_path)
    build(lab, real_hives, lineages=1)

    for environment in ENVIRONMENTS:
        windows = Windows(top(lab, DESKTOP, environment))
        assert windows.path(r"\Windows\System32\config\SYSTEM").stat().st_size > 15_000_000
        assert windows.hive("SYSTEM").healed == []
        assert windows.key(r"NTUSER\AppEvents")
        assert windows.path(r"\Windows\System32\drivers\ACPI.sys").exists()
        has_ledger = bool(windows.key(r"SYSTEM\CurrentControlSet\Services\LarkspurLedger"))
        assert has_ledger == (environment == TEST)
