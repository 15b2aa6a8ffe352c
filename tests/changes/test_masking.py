import pytest

from lab.site.windows import formats
from portal.changes import masking
from portal.changes.model import Address, Kind, ValueState
from tests.changes.images import WINDOWS_NT, Disk, judged, typed

SECRET = "Otter-77"
FILE = Address("", r"\App\app.config")


def shown(name, value, path=r"\App"):
    return masking.show(Kind.VALUE, Address("SOFTWARE", path, name), ValueState(*typed(value)))


@pytest.mark.parametrize(
    "line",
    [
        "Server=db;Password=%s;Timeout=5",
        "PWD = %s",
        '<add key="DbPassword" value="%s" />',
        '<add value="%s" key="DbPassword" />',
        '<add key="ApiToken"\n     value="%s" />',
        '<setting name="Secret">\n  <value>%s</value>\n</setting>',
        "<AdministratorPassword>\n  <Value>%s</Value>\n</AdministratorPassword>",
        '<Properties cpassword="%s" />',
        '{"client_secret": "%s"}',
        "setup.exe -Password %s",
        r"net use \\fs\share %s /user:svc",
        "ConvertTo-SecureString '%s' -AsPlainText",
        "https://svc:%s@host/path",
        "-----BEGIN RSA PRIVATE KEY-----\n%s\n-----END RSA PRIVATE KEY-----",
    ],
)
def test_secrets_in_text_are_masked(line):
    text = f"first\n{line % SECRET}\nlast"
    for encoding in ("utf-8", "utf-16"):
        page = masking.file_text(FILE, text.encode(encoding))
        assert SECRET not in page
        assert page.startswith("first\n")
        assert page.endswith("\nlast")
    assert SECRET not in shown("Command", text)


def test_a_value_is_masked_for_its_name_place_or_bytes():
    assert shown("DefaultPassword", SECRET) == f"{masking.MASK} (REG_SZ)"
    assert shown("Blob", f"pwd={SECRET}".encode("utf-16-le")) == f"{masking.MASK} (REG_BINARY)"
    nt = WINDOWS_NT.removeprefix("SOFTWARE")
    assert shown("DigitalProductId4", b"\1\2", nt) == f"{masking.MASK} (REG_BINARY)"


def test_ordinary_data_is_shown():
    assert shown("DisablePasswordChange", 1) == "1 (REG_DWORD)"
    assert shown("Tool", r"C:\TokenTool\run.exe") == r"C:\TokenTool\run.exe (REG_SZ)"
    assert shown("Hosts", ["a", "b"]) == "a\nb (REG_MULTI_SZ)"


def test_names_that_are_secrets_are_masked():
    path = r"\ControlSet001\Services\SNMP\Parameters\ValidCommunities"
    assert masking.show_name(Address("SYSTEM", path, SECRET)) == masking.MASK
    assert masking.show_name(Address("SYSTEM", r"\Select", "Current")) == "Current"


def test_files_are_shown_by_their_kind():
    policy = formats.policy({r"Software\A": {"Password": SECRET, "Limit": 7}})
    assert masking.file_text(FILE, policy).splitlines() == [
        rf"Software\A:Password = {masking.MASK} (REG_SZ)",
        r"Software\A:Limit = 7 (REG_DWORD)",
    ]
    assert masking.file_text(Address("", r"\a\Unattend.xml"), b"<a/>") == masking.MASK
    assert masking.file_text(FILE, b"MZ\0\3\0\0") is None


def test_shown_text_is_short_and_storable():
    text = shown("Odd", ["\1", "x" * 5000]) + shown("Odd", "\ud800")
    assert len(text.encode()) < 1100
    assert "\1" not in text


def test_a_changed_secret_is_still_a_change():
    before = Disk().set(r"SOFTWARE\App", Password="old")
    [(change, verdict)] = judged(before, before.copy().set(r"SOFTWARE\App", Password=SECRET))
    assert change.after == ValueState(*typed(SECRET))
    assert verdict.before_text == verdict.after_text == f"{masking.MASK} (REG_SZ)"
