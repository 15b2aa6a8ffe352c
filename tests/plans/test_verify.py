import pytest

from lab.security import descriptor
from portal.plans.verify import lost, verify
from tests.changes.images import SERVICES, SESSION_MANAGER, Disk, plan

APP, CONFIG = r"SOFTWARE\App", r"\Windows\System32\config"
OPEN = descriptor("O:SYG:SYD:P(A;;GA;;;WD)")


@pytest.fixture
def promotion():
    base = Disk().set(APP, Old=1).write(r"\a.ini", b"a").write(r"\other.ini", b"o")
    base.folder(r"\Windows\Temp")
    after = base.copy().set(rf"{APP}\New", Value=1).delete(APP, "Old").write(r"\a.ini", b"b")
    made = plan(base, after, base)
    return base.image(), base.applied(made), made.operations


def test_times_logs_and_bookkeeping_are_ignored(promotion):
    before, result, operations = promotion
    result.write(r"\other.ini", b"o", modified=7, attributes=0x80).write(
        r"\a.ini", b"b", modified=7
    )
    for name in ("SOFTWARE.LOG1", "SOFTWARE{1}.TM.blf", "SOFTWARE{1}.TMContainer1.regtrans-ms"):
        result.write(rf"{CONFIG}\{name}", b"x")
    result.write(r"\System Volume Information\tracking.log", b"x").folder(r"\$Recycle.Bin")
    assert verify(before, result.image(), operations) == []


@pytest.mark.parametrize(
    ("tamper", "path"),
    [
        (lambda disk: disk.write(r"\Windows\Temp\noise.tmp", b"x"), r"\Windows\Temp\noise.tmp"),
        (
            lambda disk: disk.write(rf"{CONFIG}\SYSTEM{{1}}.TM.blf", b"x"),
            rf"{CONFIG}\SYSTEM{{1}}.TM.blf",
        ),
        (lambda disk: disk.set(SERVICES, Extra=1), r"SYSTEM\ControlSet001\Services"),
        (lambda disk: disk.set(rf"{APP}\New", Value=2), rf"{APP}\New"),
        (lambda disk: disk.delete(rf"{APP}\New", "Value"), rf"{APP}\New"),
        (lambda disk: disk.set(APP, Old=1), APP),
        (lambda disk: setattr(disk.key(rf"{APP}\New"), "security", OPEN), rf"{APP}\New"),
        (lambda disk: disk.write(r"\a.ini", b"a"), r"\a.ini"),
        (lambda disk: disk.write(r"\a.ini", b"b", security=OPEN), r"\a.ini"),
        (lambda disk: setattr(disk.file(r"\a.ini"), "sha256", ""), r"\a.ini"),
        (lambda disk: disk.write(r"\other.ini", b"x"), r"\other.ini"),
        (lambda disk: disk.write(r"\other.ini", b"o", attributes=0x22), r"\other.ini"),
        (lambda disk: disk.write(r"\other.ini", b"o", error=5), r"\other.ini"),
        (lambda disk: disk.hives.pop("SYSTEM"), "SYSTEM"),
    ],
)
def test_anything_else_is_a_mismatch(promotion, tamper, path):
    before, result, operations = promotion
    tamper(result)
    assert {mismatch.path for mismatch in verify(before, result.image(), operations)} == {path}


def test_after_a_boot_only_undone_operations_are_lost(promotion):
    _, result, operations = promotion
    assert lost(result.set(APP, Unrelated=1).image(), operations) == []
    [mismatch] = lost(result.set(rf"{APP}\New", Value=2).image(), operations)
    assert (mismatch.path, mismatch.name) == (rf"{APP}\New", "Value")


def test_an_entry_survives_a_later_install_that_extends_its_list():
    def with_path(path):
        return Disk().set(rf"{SESSION_MANAGER}\Environment", Path=path)

    base, extended = with_path("a"), with_path("a;new;later").image()
    operations = plan(base, with_path("a;new"), base).operations
    assert lost(extended, operations) == []
    assert [mismatch.name for mismatch in verify(base.image(), extended, operations)] == ["Path"]
    assert [mismatch.name for mismatch in lost(with_path("a;later").image(), operations)] == [
        "Path"
    ]
