import pytest

from lab.security import descriptor
from lab.site.windows import formats
from portal.changes.compare import compare
from portal.changes.verdicts import judge
from portal.formats import security
from portal.plans.leftovers import clear, leftovers_in_changes
from portal.plans.model import Pick, Source
from portal.plans.planner import make_plan
from portal.plans.search import Search
from tests.changes.images import EXPAND_SZ, PROD, TEST, Blob, Disk, Store, plan, typed
from tests.plans.promoting import promoted

APP = r"SOFTWARE\App"
TEST_SID, PROD_SID = "S-1-5-21-1-2-3", "S-1-5-21-7-8-9"


@pytest.fixture
def base():
    return Disk()


@pytest.mark.parametrize(
    ("written", "arrives"),
    [
        ("Server=SQL-Test1;x", "Server=sql-prod1;x"),
        ("sql-test1.corp sql-test1", "sql-prod1.corp sql-prod1"),
        ("sql-test10 my_sql-test1 sql-test1-b", "sql-test10 my_sql-test1 sql-test1-b"),
        ((EXPAND_SZ, r"\\fs-test\profiles\%user%"), (EXPAND_SZ, r"\\fs-prod\users\%user%")),
        (["sql-test1", "", "other"], ["sql-prod1", "", "other"]),
        (r'{"p": "\\\\fs-test\\profiles"}', r'{"p": "\\\\fs-prod\\users"}'),
        ("MAIN", "MAIN"),
    ],
)
def test_strings_are_rewritten_on_name_boundaries(base, written, arrives):
    result = promoted(base, base.copy().set(APP, Value=written), base)
    assert result.get(APP, "Value") == typed(arrives)


@pytest.mark.parametrize(
    ("source", "target", "written", "arrives"),
    [
        ({"a": "db", "b": "db.test"}, {"a": "x", "b": "y"}, "db.test db", "y x"),
        ({"a": "one", "b": "two"}, {"a": "two", "b": "three"}, "one two", "two three"),
        ({"a": "db"}, {"a": "db.prod"}, "db db.prod", "db.prod db.prod"),
    ],
)
def test_the_longest_value_wins_in_one_pass(base, source, target, written, arrives):
    result = promoted(base, base.copy().set(APP, Value=written), base, values=(source, target))
    assert result.get(APP, "Value") == typed(arrives)


def test_names_are_rewritten(base):
    after = base.copy().set(rf"{APP}\sql-test1", {"To sql-test1": 1})
    after.write(r"\App\sql-test1\sql-test1.udl", b"x")
    result = promoted(base, after, base)
    assert result.get(rf"{APP}\sql-prod1", "To sql-prod1") == typed(1)
    assert result.read(r"\App\sql-prod1\sql-prod1.udl") == b"x"


@pytest.mark.parametrize(
    ("bom", "encoding"),
    [
        (b"", "cp1252"),
        (b"", "utf-8"),
        (b"", "utf-16-le"),
        (b"\xef\xbb\xbf", "utf-8"),
        (b"\xff\xfe", "utf-16-le"),
        (b"\xfe\xff", "utf-16-be"),
    ],
)
def test_text_files_keep_their_encoding_and_line_ends(base, bom, encoding):
    text = "café\r\nHOST = {0}\n\rend {0}"
    after = base.copy().write(r"\a.ora", bom + text.format("SQL-TEST1").encode(encoding))
    assert promoted(base, after, base).read(r"\a.ora") == bom + text.format("sql-prod1").encode(
        encoding
    )


def test_both_sides_are_rewritten_before_they_meet_the_target(base):
    before = base.copy().set(APP, Db="sql-test1,1").write(r"\a.ini", b"sql-test1,1")
    after = base.copy().set(APP, Db="sql-test1,2").write(r"\a.ini", b"sql-test1,2")
    target = base.set(APP, Db="SQL-PROD1,1").write(r"\a.ini", b"SQL-PROD1,1")
    result = promoted(before, after, target)
    assert (result.get(APP, "Db"), result.read(r"\a.ini")) == (typed("sql-prod1,2"), b"sql-prod1,2")
    assert plan(before, after, target).rewritten == {0, 1}


@pytest.mark.parametrize(
    ("path", "data", "where"),
    [
        (r"\a.dll", b"plain sql-test1", "ASCII at byte 6"),
        (r"\a.dat", b"\1\2\0\3\0" + "SQL-test1".encode("utf-16-le"), "UTF-16 at byte 5"),
        (r"\a.dat", b"\1MZ\0" + "sql-test1".encode("utf-16-le"), "UTF-16 at byte 4"),
        (r"\a.dat", b"\1\2" + "sql-test1".encode("utf-16-be"), "UTF-16 at byte 3"),
        (r"\a.dat", bytes(65530) + b"sql-test1\0", "ASCII at byte 65530"),
        (r"\a.ps1", b"'sql-test1'\n# SIG # Begin signature block\n", "ASCII at byte 1"),
    ],
    ids=range(6),
)
def test_a_value_in_a_binary_or_a_signed_script_is_a_leftover(base, path, data, where):
    made = plan(base, base.copy().write(path, data), base)
    assert [(it.path, it.value_name, it.where) for it in made.leftovers] == [(path, "sql", where)]
    assert base.applied(made).read(path) == data


def test_a_value_in_binary_registry_data_is_a_leftover(base):
    after = base.copy().set(APP, Blob=b"\1\0\0\0" + r"\\FS-test\profiles".encode("utf-16-le"))
    [leftover] = plan(base, after, base).leftovers
    assert (leftover.path, leftover.name, leftover.value_name) == (APP, "Blob", "share")
    assert plan(base, after.copy().set(APP, Other=1), base).leftovers == [leftover]


def test_a_value_that_the_files_code_page_may_not_hold_is_left_over(base):
    after = base.copy().write(r"\a.ini", b"site=test")
    made = plan(base, after, base, values=({"site": "test"}, {"site": "zürich"}))
    assert [leftover.value_name for leftover in made.leftovers] == ["site"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le"])
def test_chunk_borders_neither_hide_nor_invent_a_match(encoding):
    search = Search({"db": "host", "Zürich": "site"}, ["my.db.prod"])
    text = " xdb db2 my.db.prod" * 3 + " ZÜRICH my.DB"
    expected = [
        ("host", len(text[:-2].encode(encoding))),
        ("site", len(text[:58].encode(encoding))),
    ]
    for size in range(1, 70):
        hits = search.in_chunks(Blob(text.encode(encoding), size).chunks()).leftovers
        assert [(hit.value_name, hit.offset) for hit in hits] == expected


@pytest.mark.parametrize(
    ("source", "target", "cause"),
    [
        ({"sql": "a"}, {}, "has no such value"),
        ({"sql": "a", "db": "A"}, {"sql": "b", "db": "c"}, "same text as db"),
        ({"sql": "one"}, {"sql": "two"}, "both become the same"),
        ({"sql": "one"}, {"sql": r"host\instance"}, "not a name that can be written"),
    ],
)
def test_values_that_cannot_be_mapped_block(base, source, target, cause):
    after = base.copy().set(rf"{APP}\one").set(rf"{APP}\two")
    [obstacle] = plan(base, after, base, values=(source, target)).obstacles
    assert cause in obstacle.reason


def test_sids_in_permissions_are_mapped_by_account_or_domain(base):
    sddl = "O:{0}-500G:SYD:(A;;GA;;;{1})"
    after = base.copy().write(
        r"\a", b"", security=descriptor(sddl.format(TEST_SID, f"{TEST_SID}-7"))
    )
    source, target = {"d": TEST_SID, "g": f"{TEST_SID}-7"}, {"d": PROD_SID, "g": f"{PROD_SID}-9"}
    result = promoted(base, after, base, values=(source, target))
    expected = descriptor(sddl.format(PROD_SID, f"{PROD_SID}-9"))
    assert security.same(result.file(r"\a").security, expected)


def test_an_account_that_the_target_does_not_know_is_one_leftover(base):
    owned = descriptor(f"O:{TEST_SID}-1105G:SYD:(A;;GA;;;SY)")
    after = base.copy().write(r"\a", b"", security=owned).set(APP, LaunchPermission=owned)
    [leftover] = plan(base, after, base).leftovers
    assert (leftover.path, leftover.value_name) == (r"\a", f"{TEST_SID}-1105")
    assert "1 more" in leftover.where
    assert plan(base, after, base.copy().write(r"\b", b"", security=owned)).leftovers == []


def test_a_host_that_no_value_covers_draws_a_warning(base):
    after = base.copy().set(APP, A=r"\\forgotten\x", B="https://known.corp/", Server="sql-test1")
    after.write(r"\a.config", b'<a xmlns="http://schemas.example/" c="Data Source=10.1.2.3;" />')
    [warning] = plan(base, after, base.copy().set(r"SOFTWARE\Own", Url="KNOWN.corp")).warnings
    assert warning.endswith(rf": 10.1.2.3 (in \a.config), \\forgotten\x (in {APP}).")


def test_a_rewritten_task_must_be_registered_again(base):
    after = base.copy().write(r"\Windows\System32\Tasks\Sync", formats.utf16("<a>sql-test1</a>"))
    after.write(r"\Windows\System32\Tasks\Plain", formats.utf16("<a/>"))
    titles = [step.title for step in plan(base, after, base).manual_steps]
    assert titles == [r"Register the task \Sync again"]


def test_a_service_s_local_account_must_be_created_by_hand(base):
    services = r"SYSTEM\ControlSet001\Services"
    after = base.copy().set(rf"{services}\Sync", Type=16, ObjectName=r".\svc-sync")
    after.set(rf"{services}\Plain", Type=16, ObjectName="LocalSystem")
    titles = [step.title for step in plan(base, after, base).manual_steps]
    assert titles == ["Create the local account svc-sync"]


def test_a_file_cleared_when_stored_is_searched_again_for_a_value_that_is_new(base):
    filler = bytes(100_000)
    after = base.copy().write(r"\a.dll", filler + b"sql-test1").write(r"\b.dll", filler + b"crm-t1")
    changes = compare(base.image(), after.image())
    cleared = clear(changes, after.store, TEST)
    assert cleared.sha256s == [after.file(r"\b.dll").sha256]

    def leftovers(test, prod):
        verdicts = judge(changes, base.image(), after.image())
        picks = [Pick(n, *pair) for n, pair in enumerate(zip(changes, verdicts, strict=True))]
        source = Source(picks, test, base.image(), after.image(), cleared=cleared)
        return [it.path for it in make_plan([source], base.image(), prod, {}).leftovers]

    assert leftovers(TEST, PROD) == [r"\a.dll"]
    assert leftovers(TEST | {"crm": "crm-t1"}, PROD | {"crm": "crm-p1"}) == [r"\a.dll", r"\b.dll"]


def test_a_version_made_by_hand_is_searched_without_rewriting(base):
    before = base.set(APP, Gone="sql-test1")
    after = before.copy().set(APP, {"sql-test1": 1, "Db": "sql-test1", "Fine": "sql-prod1"})
    after.delete(APP, "Gone").write(r"\a.ini", b"sql-test1")
    changes = compare(before.image(), after.image())
    found = leftovers_in_changes(changes, after.store, TEST, PROD)
    assert {(leftover.name, leftover.where) for leftover in found} == {
        ("sql-test1", "in its name"),
        ("Db", "UTF-16 at byte 0"),
        (None, "ASCII at byte 0"),
    }


def test_a_hand_made_file_that_was_not_kept_is_not_taken_for_clean(base):
    after = base.copy().write(r"\big.dll", b"x").write(r"\Windows\Temp\noise.tmp", b"x")
    found = leftovers_in_changes(compare(base.image(), after.image()), Store(), TEST, PROD)
    assert [(leftover.path, leftover.where[:12]) for leftover in found] == [
        (r"\big.dll", "not searched")
    ]
