from lab.regf.damage import inject
from portal.plans.copying import Replaced, files_to_keep, plan_copy
from portal.plans.verify import verify
from tests.changes.images import PROD, TEST, Disk, source, typed

APP = r"SOFTWARE\Vendor\App"


def planned(test, prod=None, carry=lambda change: False):
    prod = prod or Disk(test.store)
    differences = source(test, prod, only=lambda change: True).picks
    carried = [pick for pick in differences if carry(pick.change)]
    plan, evened = plan_copy(
        test.image(), TEST, Replaced(prod.image(), PROD, differences, carried), {}
    )
    return plan, {
        (it.change.path, it.change.address.name) for it in differences if it.id not in evened
    }


def test_the_whole_image_is_rewritten_in_data_and_in_names():
    test = Disk().set(
        APP, {"Host": "SQL-TEST1", "Near": "sql-test10", "sql-test1": ["a", "sql-test1"]}
    )
    test.set(rf"{APP}\sql-test1\sql-test1", Port=1).set(
        r"SYSTEM\ControlSet002\Old", Host="sql-test1"
    )
    test.write(r"\App\sql-test1\a.ini", "host=sql-test1\r\n".encode("utf-16"))
    test.write(r"\App\sql-test1\a.dll", b"\0\1").write(r"\App\a.dsn", b"SERVER=sql-test1")
    assert files_to_keep(test.image(), TEST, PROD) == [
        r"\App\a.dsn",
        r"\App\sql-test1\a.dll",
        r"\App\sql-test1\a.ini",
    ]

    plan, _ = planned(test)
    copy = test.applied(plan)
    assert (plan.leftovers, plan.obstacles) == ([], [])
    assert verify(test.image(), copy.image(), plan.operations) == []
    assert [copy.get(APP, name) for name in ("Host", "Near", "sql-prod1", "sql-test1")] == [
        *map(typed, ("sql-prod1", "sql-test10", ["a", "sql-prod1"])),
        None,
    ]
    assert copy.get(rf"{APP}\sql-prod1\sql-prod1", "Port") == typed(1)
    assert copy.get(r"SYSTEM\ControlSet002\Old", "Host") == typed("sql-prod1")
    assert copy.read(r"\App\sql-prod1\a.ini") == "host=sql-prod1\r\n".encode("utf-16")
    assert (copy.read(r"\App\sql-prod1\a.dll"), copy.file(r"\App\sql-test1")) == (b"\0\1", None)
    assert planned(copy)[0].operations == []


def test_what_cannot_be_rewritten_or_searched_blocks_by_name():
    test = (
        Disk().set(APP, Blob=b"\0\2sql-test1\0").set(rf"{APP}\sql-test1").set(rf"{APP}\sql-prod1")
    )
    test.write(r"\App\a.dll", "sql-test1".encode("utf-16-le"))
    test.write(r"\App\linked.ini", b"sql-test1", links=2)
    test.write(r"\App\gone.ini", b"who knows").folder(r"\App\Locked", error=5)
    del test.store[test.file(r"\App\gone.ini").sha256]

    plan, _ = planned(test)
    assert plan.operations == []
    assert {(it.path, it.name) for it in plan.leftovers} == {
        (APP, "Blob"),
        (rf"{APP}\sql-test1", None),
        *((rf"\App\{name}", None) for name in ("a.dll", "linked.ini", "gone.ini")),
    }
    assert {(it.gate, it.path) for it in plan.obstacles} == {
        ("leftovers", rf"{APP}\sql-test1"),
        ("corruption", r"\App\Locked"),
    }


def test_a_host_that_arrives_and_that_prod_never_held_is_flagged():
    both = Disk().set(APP, Url="https://shared/")
    test = both.copy().set(APP, Server="forgotten", Host="sql-test1", Link="https://shared/new")
    prod = both.copy().set(APP, Mirror="https://prods-own/")

    plan, _ = planned(test, prod, carry=lambda change: change.address.name == "Mirror")
    assert [it.partition(": ")[2] for it in plan.warnings] == [f"forgotten (in {APP})."]


def test_a_branch_that_a_repair_set_aside_does_not_block():
    test = Disk().set(APP, Host="sql-test1").set(rf"{APP}.damaged-1\Sub", Host="sql-test1")
    inject(test.hives["SOFTWARE"], "list_pointer", r"Vendor\App.damaged-1")

    plan, _ = planned(test)
    assert (len(plan.operations), plan.obstacles, plan.leftovers) == (1, [], [])


def test_differences_are_those_that_outlast_rewriting_and_the_digest_covers_them():
    test = Disk().set(APP, Host="sql-test1", Url="sql-test1/new").set(rf"{APP}\sql-test1")
    test.set(rf"{APP}\Only\sql-test1")
    prod = Disk(test.store).set(APP, Host="sql-prod1", Url="sql-prod1/old", Fix=1)
    prod.set(rf"{APP}\sql-prod1").set(rf"{APP}\Only")

    plan, differences = planned(test, prod)
    assert differences == {(APP, "Url"), (APP, "Fix"), (rf"{APP}\Only\sql-test1", None)}
    assert planned(test, prod.copy().set(APP, Fix=2))[0].digest != plan.digest

    plan, _ = planned(test, prod, carry=lambda change: change.address.name in ("Url", "Fix"))
    copy = test.applied(plan)
    assert plan.conflicts == []
    assert (copy.get(APP, "Url"), copy.get(APP, "Fix")) == (typed("sql-prod1/old"), typed(1))
