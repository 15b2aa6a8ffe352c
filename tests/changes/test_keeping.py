import pytest

from portal.changes.keeping import should_hash, should_keep
from portal.formats.filelist import Entry


@pytest.mark.parametrize(
    ("path", "size", "hashed", "kept_always", "kept_if_changed"),
    [
        (r"\Program Files\App\app.exe", 10, True, False, True),
        (r"\Program Files\App\app.config", 10, True, True, True),
        (r"\Program Files\App\huge.xml", 10**8, True, False, True),
        (r"\Windows\System32\drivers\etc\hosts", 10, True, True, True),
        (r"\ProgramData\ntuser.pol", 10, True, True, True),
        (r"\Windows\Temp\setup.exe", 10, True, False, False),
        (r"\Windows\WinSxS\amd64_x\x.xml", 10, True, False, False),
        (r"\Windows\System32\config\SOFTWARE", 10, False, False, False),
        (r"\Windows\System32\config\SAM", 10, False, False, False),
        (r"\Windows\System32\config\SECURITY.LOG1", 10, False, False, False),
        (r"\Windows\System32\config\RegBack\SAM", 10, False, False, False),
        (r"\pagefile.sys", 10, False, False, False),
    ],
)
def test_what_a_capture_reads(path, size, hashed, kept_always, kept_if_changed):
    entry = Entry(path, 0x20, size, 1, 1, "", 0, "", b"", "")
    assert should_hash(entry) is hashed
    assert should_keep(entry, changed=False) is kept_always
    assert should_keep(entry, changed=True) is kept_if_changed
