from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from lab.regf import Hive
from lab.site.windows.editor import hive_path
from lab.win32.machine import machine
from portal.changes.model import (
    VOLUME,
    Address,
    KeyState,
    Kind,
    ValueState,
)
from portal.plans.model import Operation
from tests.lab.regf_reading import libregf_contents
from tests.remote.image_farm import wait_until
from tests.remote.write_target import (
    FOLDER,
    LARGE,
    LOCKED,
    MARK,
    MODIFIED,
    NEW,
    OLD,
    ONE,
    OPEN,
    TWO,
    Target,
    file,
    holding,
    key,
    permission,
    value,
)
from workers.remote import images, writing
from workers.remote.errors import RemoteError, ScriptFailed


@pytest.fixture
def target(small_farm, tmp_path):
    return Target(small_farm, tmp_path)


def test_keys_and_values_are_written_and_nothing_else_changes(target):
    released, expected = target.fingerprint(0), target.registry()
    untouched = target.path(hive_path("SYSTEM")).read_bytes()
    values = {
        "": (1, "text\0".encode("utf-16-le")),
        "é 😀 $(x)": (0xFFFF0011, b"\0\1\2\3\4"),
        "empty": (0, b""),
        "large": (3, LARGE[:100_000]),
    }

    target.apply(
        key(r"\App\Child", KeyState(OPEN), None),
        key(r"\App\..", None, KeyState(LOCKED, class_name=b"c\0l\0")),
        *(value(r"\App\..", name, None, ValueState(*data)) for name, data in values.items()),
        value(r"\APP", "Count", ONE, TWO),
        value(r"\App", "brief", None, ONE),
        value(r"\App", "brief", ONE, None),
        value("\\", "root", None, ONE, area="NTUSER"),
    )

    del expected["App", "Child"]
    expected |= {("App",): {"count": (4, TWO.data)}, ("App", ".."): values}
    assert target.registry() == expected
    assert target.registry("NTUSER")[()] == {"root": (4, ONE.data)}
    assert (target.key(r"App\..").security, target.key(r"App\..").class_name) == (LOCKED, b"c\0l\0")
    assert target.path(hive_path("SYSTEM")).read_bytes() == untouched
    assert target.fingerprint(0) == released
    assert target.is_tidy()
    assert "Wrote and read back 10 operations" in target.logs
    assert target.fractions[-1] == 1


def test_odd_names_and_link_keys_arrive_whole(target):
    name, link = "a\0b\ud800", KeyState(OPEN, is_link=True)
    old = ValueState(*target.key(r"App\Link").value("SymbolicLinkValue"))

    target.apply(
        key(f"\\App\\{name}", None, KeyState(OPEN)),
        value(f"\\App\\{name}", name, None, ONE),
        value(r"\App\Link", "SymbolicLinkValue", old, None),
        key(r"\App\Link", replace(link, security=target.key(r"App\Link").security), None),
        key(r"\App\Moved", None, link),
        value(r"\App\Moved", "SymbolicLinkValue", None, old),
        file("\\App\\\udc00 😀.", None, NEW),
    )

    assert {k.name: k.is_link for k in target.key("App").subkeys()} == {
        name: False,
        "Child": False,
        "Moved": True,
    }
    assert target.key(f"App\\{name}").values() == {name: (4, ONE.data)}
    assert target.registry()["App", "Moved"] == {"SymbolicLinkValue": (6, old.data)}
    assert target.path("\\App\\\udc00 😀.").read_bytes() == b"new"


def test_files_are_written_replaced_and_deleted_even_when_read_only(target):
    released = target.fingerprint(0)
    guarded = holding(b"old", attributes=0x7)
    large = holding(LARGE, attributes=0x1, security=LOCKED)
    unhashed = replace(OLD, sha256="", modified=MODIFIED + 1)

    target.apply(
        file(r"\app\OLD.TXT", OLD, guarded),
        file(r"\App\old.txt", guarded, holding(b"new", attributes=0x80)),
        file(r"\App\other.txt", OLD, replace(guarded, modified=unhashed.modified)),
        file(r"\App\other.txt", replace(unhashed, attributes=0x7), None),
        file(r"\New", None, replace(FOLDER, attributes=0x12, security=LOCKED)),
        file(r"\New\large.bin", None, large),
        file(r"\New\empty", None, holding(b"")),
        file(r"\Brief", None, FOLDER),
        file(r"\Brief", FOLDER, replace(FOLDER, attributes=0x11)),
        file(r"\Brief", replace(FOLDER, attributes=0x11), None),
    )

    assert target.describe(r"\App\old.txt") == (b"new", 0x80, OPEN)
    assert target.describe(r"\New") == (None, 0x12, LOCKED)
    assert target.describe(r"\New\large.bin") == (LARGE, 0x1, LOCKED)
    assert target.describe(r"\New\empty") == (b"", 0x20, OPEN)
    assert target.path(r"\New\large.bin").stat().st_mtime_ns == 1_234_567_800
    assert not any(target.path(path).exists() for path in (r"\App\other.txt", r"\Brief"))
    assert target.fingerprint(0) == released


def test_permissions_are_set_and_do_not_spread(target):
    child = target.describe(r"\App\inherits.txt")

    target.apply(
        permission("SOFTWARE", r"\App", OPEN, LOCKED),
        file(r"\App\old.txt", OLD, replace(OLD, attributes=0x1)),
        permission(VOLUME, r"\App\old.txt", OPEN, LOCKED),
        permission(VOLUME, r"\App", OPEN, LOCKED),
        content=None,
    )

    assert (target.key("App").security, target.key(r"App\Child").security) == (LOCKED, OPEN)
    assert target.describe(r"\App") == (None, 0x10, LOCKED)
    assert target.describe(r"\App\old.txt") == (b"old", 0x1, LOCKED)
    assert target.describe(r"\App\inherits.txt") == child


def test_many_operations_take_one_command_and_at_most_five_calls_each(target):
    calls = machine(target.lab, target.farm.server).calls
    paths = [rf"\App\Key{number}" for number in range(300)]
    overhead = 150  # for the scratch folder, the mount and the load

    for operations in (
        [key(path, None, KeyState(OPEN)) for path in paths],
        [value(path, "v", None, ONE) for path in paths],
        [permission("SOFTWARE", path, OPEN, LOCKED) for path in paths],
        [value(path, "v", ONE, None) for path in paths],
        [key(path, KeyState(LOCKED), None) for path in paths],
    ):
        calls.clear()
        target.apply(*operations)
        assert 2 * len(paths) < calls.total() <= overhead + 5 * len(paths)

    assert target.commands() == 5


SURPRISES = [
    (value(r"\App", "count", TWO, ONE), "SOFTWARE.App, value 'count': the value is not what"),
    (value(r"\App", "count", None, TWO), "the value already exists"),
    (value(r"\Absent", "v", None, ONE), "Absent, value 'v': the key does not exist"),
    (key(r"\App\Child", None, KeyState(OPEN)), "Child: the key already exists"),
    (key(r"\Absent\Child", None, KeyState(OPEN)), "the parent key does not exist"),
    (key(r"\App", KeyState(OPEN), None), "still has values or subkeys"),
    (key(r"\App\Child", KeyState(LOCKED), None), "permissions are not what the plan expects"),
    (key(r"\App\Link\Beyond", None, KeyState(OPEN)), "passes through a link key"),
    (value(r"\App\Link\Child", "v", None, ONE), "passes through a link key"),
    (file(r"\App\old.txt", NEW, None), "old.txt: its contents are not what the plan expects"),
    (file(r"\App\old.txt", replace(OLD, sha256=""), None), "its contents are not what"),
    (file(r"\App\old.txt", replace(OLD, attributes=1), NEW), "its attributes are not what"),
    (file(r"\App\old.txt", None, NEW), "error 183: it already exists"),
    (file(r"\App\linked.txt", OLD, NEW), "linked.txt: it is hard-linked"),
    (file(r"\App", FOLDER, None), "the folder is not empty"),
    (file(r"\junction\escaped.txt", None, NEW), "passes through a junction"),
    (permission(VOLUME, r"\junction", OPEN, LOCKED), "it is a junction"),
]


def test_writing_stops_at_the_first_surprise_and_tidies_up(target, tmp_path):
    registry, app = target.registry(), sorted(target.path(r"\App").iterdir())

    for operation, message in SURPRISES:
        with pytest.raises(ScriptFailed, match=message):
            target.apply(operation, MARK)
        assert not target.mounts()
        assert not target.loaded()

    assert target.registry() == registry
    assert {path: path.read_bytes() for path in target.path(r"\App").iterdir()} == dict.fromkeys(
        app, b"old"
    )
    assert not list(tmp_path.iterdir())


REFUSALS = [
    (file(r"\App\..\..\escaped.txt", None, NEW), "not a plain path"),
    (file(r"\App/../../escaped.txt", None, NEW), "not a plain path"),
    (file(r"C:\escaped.txt", None, NEW), "not a plain path"),
    (file(r"\App\old.txt:stream", None, NEW), "not a plain path"),
    (file("\\App\\new\0.txt", None, NEW), r"new\|0000.txt: this is not a plain path"),
    (key(r"\\Registry\Machine", None, KeyState(OPEN)), "not a plain path"),
    (value(r"\App", "count\0", ONE, TWO), "ends in NUL"),
    (value(r"\App", "v", None, ONE, area="SAM"), "no hive that the portal writes"),
    (file(r"\Windows\System32\config\SAM", OLD, NEW), "never opened"),
    (file(r"\link", None, replace(FOLDER, attributes=0x410)), "junction or link cannot be"),
    (file(r"\unknown", None, replace(NEW, sha256="")), "contents are not known"),
    (key(r"\New", None, KeyState(OPEN[:-4])), "descriptor is malformed"),
]


def test_a_plan_that_could_never_be_right_is_refused_before_mounting(target):
    for operation, message in REFUSALS:
        with pytest.raises(ScriptFailed, match=message):
            target.apply(MARK, operation)

    assert not target.farm.events("change")


def test_contents_with_another_hash_never_touch_the_file(target):
    with pytest.raises(ScriptFailed, match=r"old\.txt: the contents that arrived do not have"):
        target.apply(file(r"\App\old.txt", OLD, NEW), content=lambda _: [b"bad"])

    assert target.path(r"\App\old.txt").read_bytes() == b"old"


def test_a_missing_hive_is_not_created_and_a_broken_one_is_named(target):
    target.path(hive_path("DRIVERS")).unlink()
    target.path(hive_path("SOFTWARE")).write_bytes(b"garbage")

    with pytest.raises(ScriptFailed, match="DRIVERS: the image has no such hive"):
        target.apply(value("\\", "v", None, ONE, area="DRIVERS"))
    with pytest.raises(ScriptFailed, match=r"SOFTWARE: .*the file is not a hive"):
        target.apply(MARK)

    assert not target.path(hive_path("DRIVERS")).exists()
    assert not target.mounts()


def test_only_an_idle_maintenance_version_at_the_top_is_mounted(target):
    farm, intended = target.farm, target.ref

    def refused(message):
        with pytest.raises(ScriptFailed, match=message):
            target.apply(MARK)

    target.ref = farm.ref(0)
    refused("no longer the newest")
    target.ref = replace(intended, created="2001/01/01 00:00:00")
    refused("belongs to another version")
    target.ref = intended
    with target.lab.edit() as state:
        state.vdisks[farm.vdisk].is_private = True
    refused("private mode")
    farm.add_device("master", "maintenance", running_version=1)
    refused("running on 1 device")
    with target.lab.edit() as state:
        state.vdisks[farm.vdisk].highest.access = "test"
    refused("not in Maintenance")

    assert not farm.events("change")


def test_a_vdisk_that_someone_else_mapped_is_left_alone(target, run_text):
    run_text(
        "Mount-PvsDisk -DiskLocatorId $Parameters.vdisk_id; Write-Result @{}",
        vars(target.ref),
        libraries=["Pvs.ps1"],
    )

    with pytest.raises(ScriptFailed, match="Someone else has mounted"):
        target.apply(MARK)
    images.clean_up(target.conn, target.token)

    assert target.mounts()


def test_a_disk_stays_mounted_until_its_hive_unloads(target):
    target.lab.fault("RegUnLoadKey", code=5, times=1000, server=target.farm.server)

    with pytest.raises(ScriptFailed, match=r"SOFTWARE: .*unload.*stays mounted"):
        target.apply(MARK)
    assert target.mounts()
    assert target.loaded()

    target.lab.clear_faults()
    images.clean_up(target.conn, target.token)
    assert target.is_tidy()


def test_a_full_disk_is_named(target):
    target.lab.fault("NtWriteFile", code=112, server=target.farm.server)

    with pytest.raises(ScriptFailed, match=r"new\.txt: .*the disk is full"):
        target.apply(MARK, file(r"\App\new.txt", None, NEW))

    assert not target.mounts()


def test_clean_up_stops_a_script_that_hangs_with_keys_open(target):
    target.lab.fault("NtSetValueKey", "hang", server=target.farm.server)
    with ThreadPoolExecutor() as pool:
        orphan = pool.submit(target.apply, MARK)
        wait_until(lambda: not target.lab.read().faults)

        images.clean_up(target.conn, target.token)

        assert isinstance(orphan.exception(), RemoteError)
    assert target.is_tidy()


def test_a_write_to_an_earlier_versions_file_is_noticed(target):
    def meddle(_):
        yield LARGE
        wait_until(target.mounts)
        with target.lab.edit() as state:
            state.vdisks[target.farm.vdisk].version(0).written_at += 1

    with pytest.raises(ScriptFailed, match=rf"{target.farm.vdisk}\.vhdx changed"):
        target.apply(file(r"\large.bin", None, holding(LARGE)), content=meddle)


def test_a_real_hive_takes_a_copy_of_its_own_service(target, real_hive):
    data = real_hive("real/SYSTEM_WIN10")
    target.path(hive_path("SYSTEM")).write_bytes(data)
    services = ("ControlSet001", "Services")

    def copy(source, path):
        address = Address("SYSTEM", path)
        yield Operation(Kind.KEY, address, None, KeyState(source.security))
        for name, stored in source.values().items():
            yield value(path, name, None, ValueState(*stored), area="SYSTEM")
        for subkey in source.subkeys():
            yield from copy(subkey, f"{path}\\{subkey.name}")

    source = Hive(data).key(r"ControlSet001\Services\Tcpip")
    target.apply(*copy(source, r"\ControlSet001\Services\Copy"))

    expected = libregf_contents(data)
    original = {path: held for path, held in expected.items() if path[:3] == (*services, "Tcpip")}
    expected |= {(*services, "Copy", *path[3:]): held for path, held in original.items()}
    assert len(original) > 10
    assert target.registry("SYSTEM") == expected


def test_the_self_test_passes_without_touching_a_vdisk(target):
    checks = writing.self_test(target.conn, target.token)

    assert len(checks) > 10
    assert [check for check in checks if not check.passed] == []
    assert target.is_tidy()
    assert not target.farm.events("change")


def test_the_self_test_names_the_assumption_that_fails(target):
    target.lab.fault("NtSetSecurityObject", code=5, times=1000, server=target.farm.server)

    checks = {check.name: check for check in writing.self_test(target.conn, target.token)}

    check = checks["Keys keep the owner, flags, auditing and label that they are given"]
    assert not check.passed
    assert check.detail.endswith("Windows could not set its permissions (error 5: access denied)")
    assert not checks["A link key is recognised, and not followed"].passed
    assert target.is_tidy()
