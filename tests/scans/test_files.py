import random

import pytest

from lab.site.windows import formats
from portal.formats.filelist import Entry
from portal.scans import contents
from portal.scans.flaws import find_flaw
from tests.changes.images import CURRENT_VERSION, SERVICES, Disk
from tests.scans.scanning import alarms, scanned

APP = r"\Program Files\App"
PROGRAM = formats.binary("app.dll", "1")
INSTALLER = formats.installer("App")
POLICY = formats.policy({r"Software\Policies\App": {"Name": "text"}})
XML = '<?xml version="1.0" encoding="utf-8"?>\r\n<a b="Zoë">\r\n<größe/></a>\r\n'
INI = b"[main]\r\nname=value\r\n" * 400
GARBAGE = formats.filler("garbage", 4096)
SOUND = {
    "dll": PROGRAM,
    "msi": INSTALLER,
    "pol": POLICY,
    "ini": INI,
    "xml": XML.encode(),
    "mum": XML.encode(),
    "cab": b"MSCF\0\0\0\0\0\x10\0\0".ljust(4096, b"x"),
    "jar": b"PK\3\4",
}
DAMAGED = [
    ("ini", bytes(len(INI)), "zeroed_file"),
    ("ini", INI[:4096] + bytes(4096), "zeroed_file"),
    ("ini", INI[:4096] + bytes(1000), "zeroed_file"),
    ("ini", INI[:4096] + GARBAGE + INI * 20, "garbled_file"),
    ("ini", b"\xff\xfe" + GARBAGE, "garbled_file"),
    ("xml", XML.encode()[:-9], "unparsable_file"),
    ("xml", b"", "unparsable_file"),
    ("mum", GARBAGE, "garbled_file"),
    ("pol", POLICY[:-3], "unparsable_file"),
    ("dll", PROGRAM[:700], "bad_header"),
    ("dll", PROGRAM[:100], "bad_header"),
    ("dll", PROGRAM.replace(b"PE\0\0", b"XX\0\0"), "bad_header"),
    ("dll", GARBAGE, "bad_header"),
    ("dll", bytes(4096) + PROGRAM, "zeroed_file"),
    ("dll", b"", "bad_header"),
    ("msi", INSTALLER[:700], "bad_header"),
    ("msi", GARBAGE, "bad_header"),
    ("cab", SOUND["cab"][:2000], "bad_header"),
    ("jar", GARBAGE, "bad_header"),
]
UNUSUAL = [
    *(("xml", XML.encode(name)) for name in ("utf-8-sig", "utf-16", "utf-16-le", "cp1252")),
    ("xml", b"\xfe\xff" + XML.encode("utf-16-be")),
    ("xml", XML.replace("utf-8", "utf-16").encode()),
    ("xml", '<?xml version="1.0" encoding="shift_jis"?><a>日本語</a>'.encode("shift_jis")),
    ("xml", f"\r\n{XML}\0".encode("utf-16")),
    ("xml", b"<x:a>&nbsp;</x:a>\x1a"),
    ("xml", b"<a>" + b"<b/>" * 2_200_000 + b"</a>"),
    ("xml", b"DCN\x01" + GARBAGE),
    ("dll", b"DCS\x01" + GARBAGE),
    ("dll", b"\x12\x34\x56\x78PA30" + GARBAGE),
    ("dll", PROGRAM + b"a signature" * 100),
    ("dll", PROGRAM.replace(b"PE\0\0", b"NE\5\0")),
    ("dll", b"MZ".ljust(0x18, b"\1") + b"\x1e\0" + GARBAGE),
    ("ini", b""),
    ("ini", INI + "appended by PowerShell\r\n".encode("utf-16")),
    ("ini", INI + b"\x1b[0m\x07\x08\x0c" * 50),
    ("ini", "名前=値\r\n".encode("utf-16") * 100),
    ("pol", b""),
]


def with_file(suffix, data, folder=APP):
    return Disk().write(rf"{folder}\file.{suffix}", data)


def numbered(cases):
    return [pytest.param(*case, id=f"{case[0]}{number}") for number, case in enumerate(cases)]


@pytest.mark.parametrize(("suffix", "data", "kind"), numbered(DAMAGED))
def test_a_file_that_breaks_is_an_error_until_it_is_mended(suffix, data, kind):
    good, bad = with_file(suffix, SOUND[suffix]), with_file(suffix, data)
    expected = [(kind, "error", rf"{APP}\file.{suffix}")]
    assert alarms(scanned(good, bad)) == alarms(scanned(good, bad, bad)) == expected
    assert scanned(good, bad, good).findings == {}


@pytest.mark.parametrize(("suffix", "data"), numbered(UNUSUAL))
def test_a_sound_file_in_an_unusual_form_is_no_finding(suffix, data):
    assert scanned(with_file(suffix, SOUND[suffix]), with_file(suffix, data)).findings == {}


def test_without_a_sound_past_only_proof_or_a_vital_place_raises_an_alarm():
    def severities(*file):
        return [it.severity for it in scanned(with_file(*file)).findings.values()]

    assert severities("xml", GARBAGE) == severities("dll", b"a licence") == ["note"]
    assert severities("dll", PROGRAM[:700]) == severities("ini", bytes(99)) == ["warning"]
    assert severities("dll", GARBAGE, r"\Windows\System32") == ["warning"]
    assert severities("dll", PROGRAM[:700], r"\Windows\System32") == ["error"]
    assert severities("txt", bytes(4096), r"\Windows\Logs") == []


def test_no_mangled_file_stops_the_inspection():
    chance = random.Random(1)
    for _ in range(3000):
        suffix = chance.choice(list(SOUND))
        data = bytearray(SOUND[suffix][: chance.choice([None, chance.randrange(1, 600)])])
        for _ in range(chance.randrange(8)):
            data[chance.randrange(min(len(data), 400))] = chance.choice([0, 255, *b"\x80<@"])
        sample = bytes(data[: contents.sample_size(f"x.{suffix}", len(data))])
        defect = contents.inspect(f"x.{suffix}", sample, len(data))
        assert defect is None or defect.problem


def test_a_silent_change_is_remembered_until_the_file_is_put_back():
    def flaw(sha256, assumed, old=None, path=rf"{APP}\help.chm"):
        return find_flaw(Entry(path, 0x20, 9, 1, 1, "", 0, "", b"", sha256), None, assumed, old)

    changed = flaw("bad", "good")
    assert changed.kind == "silent_change"
    assert flaw("bad", "bad", changed) == flaw("bad", "", changed) == changed
    assert flaw("good", "bad", changed) is flaw("new", "", changed) is None
    for mapped in (r"\Windows\System32\wbem\Repository\OBJECTS.DATA", r"\Windows\Logs\a.txt"):
        assert flaw("bad", "good", path=mapped) is None


PRODUCT = rf"{CURRENT_VERSION}\Installer\UserData\S-1-5-18\Products\0A1B\InstallProperties"
PACKAGE = rf"{CURRENT_VERSION}\Component Based Servicing\Packages\KB1~amd64"
CLASS = r"SOFTWARE\Classes\CLSID\{1}"
CLASS_32 = r"SOFTWARE\Classes\Wow6432Node\CLSID\{1}"
SERVICE = rf"{SERVICES}\App"


@pytest.mark.parametrize(
    ("key", "values", "file", "is_grave"),
    [
        (SERVICE, {"Start": 2, "ImagePath": rf'"C:{APP}\a.exe" -k'}, rf"{APP}\a.exe", True),
        (SERVICE, {"Start": 3, "ImagePath": rf"c:\{APP}\\a.exe /s"}, rf"{APP}\a.exe", False),
        (SERVICE, {"Start": 0, "ImagePath": r"system32\a.sys"}, r"\Windows\System32\a.sys", True),
        (SERVICE, {"Start": 2, "ServiceDll": r"%windir%\a.dll"}, r"\Windows\a.dll", True),
        (
            PRODUCT,
            {"LocalPackage": r"C:\Windows\Installer\a.msi"},
            r"\Windows\Installer\a.msi",
            True,
        ),
        (PACKAGE, {"CurrentState": 112}, r"\Windows\servicing\Packages\KB1~amd64.mum", True),
        (rf"{CLASS}\LocalServer32", {"": rf"C:{APP}\a.exe /x"}, rf"{APP}\a.exe", False),
        (
            rf"{CLASS_32}\InprocServer32",
            {"": r"%SystemRoot%\system32\a.dll"},
            r"\Windows\SysWOW64\a.dll",
            False,
        ),
    ],
)
def test_a_file_that_something_needs_is_missed(key, values, file, is_grave):
    good = Disk().set(key, values).write(file, SOUND.get(file[-3:], PROGRAM))
    bad = good.copy().delete(file)
    expected = [("missing_file", "error" if is_grave else "warning", file)]
    assert scanned(good).findings == {}
    assert alarms(scanned(good, bad)) == alarms(scanned(good, bad, bad)) == expected
    assert bool(alarms(scanned(bad))) == is_grave  # else it is an uninstaller's leftover
    assert scanned(good, bad.copy().delete(key)).findings == {}


def test_a_file_that_may_lie_elsewhere_is_not_missed():
    disk = Disk().folder(r"\Link", reparse=b"junction")
    elsewhere = [r"D:\System32\a.exe", r"%APP%\a.exe", r"C:\PROGRA~1\a.exe", r"C:\Link\x\a.exe"]
    for number, command in enumerate([*elsewhere, r"\\server\c\a.exe", "a.exe"]):
        disk.set(f"{SERVICE}{number}", Start=2, ImagePath=command)
    assert scanned(disk.set(SERVICE, Start=4, ImagePath=r"C:\gone.exe")).findings == {}
