import pytest

from portal.formats.value_table import parse

CLEAN = 'name,test,prod,lineage\nsql,"db,1433",é-prod,\nshare,\\\\fs\\a,,Desk\n'
ENVIRONMENTS = ["test", "prod"]


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.encode(),
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r").encode("cp1252"),
        "Name\tTEST\tProd\tLineage\nSQL\tdb,1433\té-prod\nshare\t\\\\fs\\a\t\tDesk".encode(
            "utf-16"
        ),
        "sep=;\nOur values;;\n\nname; test; prod;lineage;Notes\nsql; db,1433 ;é-prod;;Ours\n;;;;\n"
        "share;\\\\fs\\a;;Desk;\n".encode(),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(data):
    assert [cell[1:] for cell in parse(data, ENVIRONMENTS)] == [
        ("test", "", "sql", "db,1433"),
        ("prod", "", "sql", "é-prod"),
        ("test", "Desk", "share", r"\\fs\a"),
    ]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "No line holds the headings"),
        (b"PK\3\4\0\0", "not text"),
        (b"name,test\n", "no value"),
        (b"name,tset\na,b", "Line 1: the column “tset”"),
        (b"name,test,Test\na,b,c", "two columns"),
        (b"name,test\n\na,db,1433", "Line 3 has a cell under no heading"),
        (b"name,test\n,b", "Line 2 has no name"),
        (b"name,test\na,b\nA,c", "Lines 2 and 3"),
        (b'name,test\na,"b\nc,d', "quotes"),
        (b'name,test\na,"b\nc"', "line break"),
    ],
)
def test_what_is_unclear_is_refused_with_its_line(data, cause):
    with pytest.raises(ValueError, match=cause):
        parse(data, ENVIRONMENTS)
