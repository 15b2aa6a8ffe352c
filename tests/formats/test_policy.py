import pytest

from lab.site.windows import formats
from portal.formats import policy

DATA = formats.policy({r"Software\Policies\A": {"Ā;]": "x]", "**del.Old": " ", "Count": 5}})


def test_records_are_read_and_written_back_byte_for_byte():
    records = policy.parse(DATA)
    assert [record.setting for record in records] == ["Ā;]", "Old", "Count"]
    assert records[2] == (r"Software\Policies\A", "Count", 4, b"\5\0\0\0")
    assert policy.build(records) == DATA


@pytest.mark.parametrize("data", [DATA[:-1], DATA[:40], DATA + b"\0\0", b"not a policy"])
def test_a_broken_file_is_refused(data):
    with pytest.raises(ValueError, match=r"PReg|record"):
        policy.parse(data)
