"""The lab must refuse what Windows refuses, or the product's tests would prove nothing."""

import struct
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from lab.farm import Lab
from lab.farm.state import Mount
from lab.regf import Hive, damage
from lab.security import FILE_RIGHTS, Descriptor, descriptor, inherit
from lab.win32 import files, registry
from lab.win32.machine import Machine, loaded_hives
from lab.win32.process import BACKUP, RESTORE, SECURITY, Process
from lab.win32.status import Refused, Status
from lab.win32.volume import Volume
from tests.lab.regf_reading import libregf_contents

DENY_ALL = descriptor("O:SYG:SYD:PAI(D;OICI;GA;;;WD)")
BACKUP_OPEN = files.FOR_BACKUP | files.OPEN_REPARSE_POINT
WRITE = files.WRITE_DATA | files.WRITE_ATTRIBUTES


@pytest.fixture
def lab(tmp_path):
    lab = Lab(tmp_path / "lab")
    lab.add_farm("farm", "user", "password")
    lab.add_server("farm", "PVS")
    lab.add_store("farm", "store")
    tree = lab.add_vdisk("farm", "store", "disk", datetime(2024, 1, 1, tzinfo=UTC))
    lab.server_folder("PVS").mkdir(parents=True)
    (tree / "File.txt").write_bytes(b"old")
    hive = Hive.create()
    hive.root.create_subkey("Locked", DENY_ALL)
    hive.root.create_subkey("Link", link=True)
    hive.create_key(r"Parent\Child").set_value("name", 4, b"1234")
    hive.save(tree / "hive")
    mount(lab, read_only=False)
    return lab


@pytest.fixture
def tree(lab):
    return lab.tree("disk", 0)


@pytest.fixture
def process(lab):
    process = Process(Machine(lab, "PVS"))
    process.privileges = {BACKUP, RESTORE, SECURITY}
    return process


def mount(lab, read_only):
    with lab.edit() as state:
        tree = lab.tree("disk", 0)
        state.servers["PVS"].mount = Mount("disk", 0, tree, read_only, True, "", ["F:\\"], [])


def refusal(call, *arguments):
    with pytest.raises(Refused) as refused:
        call(*arguments)
    return refused.value.status


def open_key(process, parent, name, attributes=registry.OBJECT_OPEN_LINK, options=4):
    return registry.open_key(process, parent, name, attributes, registry.SET_VALUE, options)


def load(process):
    registry.load_key(process, "Test", r"F:\HIVE")
    return open_key(process, 0, r"\Registry\Machine\test")


def open_file(process, path, access=WRITE, options=BACKUP_OPEN):
    return files.create_file(process, 0, rf"\??\F:{path}", access, files.OPEN, options, b"")


def test_loading_needs_privileges_and_a_writable_disk(process, lab):
    mount(lab, read_only=True)
    assert refusal(load, process) == Status.WRITE_PROTECTED
    process.privileges.remove(RESTORE)
    assert refusal(load, process) == Status.PRIVILEGE_NOT_HELD


def test_loading_a_missing_file_creates_a_hive(process, tree):
    registry.load_key(process, "New", r"F:\absent")

    assert libregf_contents((tree / "absent").read_bytes()) == {(): {}}


def test_loading_applies_logs(process, tree):
    hive = Hive.load(tree / "hive")
    hive.create_key("Logged")
    hive.save_dirty(tree / "hive")

    process.close(load(process))
    registry.unload_key(process, "Test")

    assert ("Logged",) in libregf_contents((tree / "hive").read_bytes())


def test_loading_heals_by_dropping(process, tree):
    hive = Hive.load(tree / "hive")
    damage.inject(hive, "list_pointer", "Parent")
    hive.save(tree / "hive")

    process.close(load(process))
    registry.unload_key(process, "Test")

    found = libregf_contents((tree / "hive").read_bytes())
    assert ("Parent",) in found
    assert ("Parent", "Child") not in found


def test_a_hive_stays_loaded_while_a_key_is_open_and_outlives_its_process(process, lab, tree):
    registry.set_value(process, load(process), "new", 4, b"5678")
    assert refusal(registry.unload_key, process, "Test") == Status.CANNOT_DELETE
    assert refusal(open_file, process, r"\hive") == Status.SHARING_VIOLATION

    process.end()
    assert loaded_hives(lab, "PVS") == {"TEST": tree / "hive"}
    assert list(Machine(lab, "PVS").hives) == ["TEST"]
    registry.unload_key(process, "Test")

    assert loaded_hives(lab, "PVS") == {}
    assert libregf_contents((tree / "hive").read_bytes())[()] == {"new": (4, b"5678")}


def test_a_hive_whose_disk_was_dismounted_writes_nothing(process, lab, tree):
    before = (tree / "hive").read_bytes()
    root = load(process)
    registry.set_value(process, root, "new", 4, b"5678")
    with lab.edit() as state:
        state.servers["PVS"].mount = None

    assert refusal(registry.flush_key, process, root) == Status.REGISTRY_IO_FAILED
    process.close(root)
    registry.unload_key(process, "Test")
    assert (tree / "hive").read_bytes() == before


def test_permissions_hold_except_against_backup_privilege(process, lab, tree):
    root = load(process)
    process.volumes[tree].set_security(r"\File.txt", DENY_ALL)

    assert refusal(open_key, process, root, "Locked", 0, 0) == Status.ACCESS_DENIED
    assert refusal(open_file, process, r"\File.txt", WRITE, 0) == Status.ACCESS_DENIED
    assert open_key(process, root, "Locked")
    assert open_file(process, r"\File.txt")
    process.privileges.remove(RESTORE)
    key = open_key(process, root, "Locked")
    assert refusal(registry.set_value, process, key, "v", 4, b"") == Status.ACCESS_DENIED
    assert refusal(open_file, process, r"\File.txt") == Status.ACCESS_DENIED


def test_whatever_would_follow_a_link_fails(process, tree, tmp_path):
    root = load(process)
    (tree / "junction").symlink_to(tmp_path)

    link = open_key(process, root, "Link")
    assert refusal(open_key, process, root, "Link", 0) == Status.LINK_NOT_FOLLOWED
    assert refusal(open_key, process, link, "Child") == Status.LINK_NOT_FOLLOWED
    assert refusal(open_file, process, r"\junction", 1, 0) == Status.LINK_NOT_FOLLOWED
    assert refusal(open_file, process, r"\junction\lab") == Status.LINK_NOT_FOLLOWED
    assert refusal(open_file, process, r"\..\0\File.txt") == Status.NAME_INVALID


def test_the_auto_inherited_flag_is_kept_only_on_request(process):
    key = open_key(process, load(process), "Parent")
    parts = Descriptor.parse(DENY_ALL)

    process.set_security(key, 0xF, DENY_ALL)
    assert Descriptor.parse(process.query_security(key, 0xF)).control == parts.control & ~0x400
    process.set_security(key, 0xF, replace(parts, control=parts.control | 0x100).pack())
    assert process.query_security(key, 0xF) == DENY_ALL


def test_read_only_files_and_mounts_refuse_writes(process, lab):
    handle = open_file(process, r"\file.TXT", files.WRITE_ATTRIBUTES | files.DELETE)
    files.set_information(process, handle, files.BASIC, struct.pack("<32xI4x", 1))

    assert refusal(open_file, process, r"\File.txt") == Status.ACCESS_DENIED
    delete = files.set_information, process, handle, files.DISPOSITION, b"\1"
    assert refusal(*delete) == Status.CANNOT_DELETE
    mount(lab, read_only=True)
    assert refusal(open_file, process, r"\hive") == Status.WRITE_PROTECTED
    assert files.read_file(process, open_file(process, r"\File.txt", 1), 1, 10) == b"ld"


def test_a_write_never_reaches_a_file_that_is_linked_from_elsewhere(process, tree, tmp_path):
    (tmp_path / "elsewhere").hardlink_to(tree / "File.txt")

    files.write_file(process, open_file(process, r"\File.txt"), 0, b"new")

    assert (tree / "File.txt").read_bytes() == b"new"
    assert (tmp_path / "elsewhere").read_bytes() == b"old"


def test_the_sidecar_keeps_what_is_set_and_everything_else_inherits(tmp_path):
    volume = Volume(tmp_path, tmp_path / "sidecar.json")
    volume.set_security(r"\Folder", DENY_ALL)
    volume.set_attributes(r"\Folder", 0x2)
    volume.save()

    again = Volume(tmp_path, tmp_path / "sidecar.json")

    assert again.security(r"\FOLDER", True) == DENY_ALL
    assert again.attributes(r"\folder", tmp_path.stat().st_mode) == 0x12
    assert again.security(r"\Folder\added", False) == inherit(DENY_ALL, False, FILE_RIGHTS)
