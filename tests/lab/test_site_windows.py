import pytest

from lab.security import descriptor
from lab.site.windows import Windows, make_windows
from lab.win32.volume import Volume
from tests.lab.regf_reading import libregf_contents


@pytest.fixture
def tree(tmp_path):
    make_windows(tmp_path / "tree", control_set=2)
    return tmp_path / "tree"


def test_python_values_become_registry_values_in_the_current_control_set(tree):
    with Windows(tree) as windows:
        values = {"text": "a", "number": 1, "list": ["a", "b"], "bytes": b"abcd"}
        windows.set(r"SYSTEM\CurrentControlSet\App", values)

    system = libregf_contents((tree / "Windows/System32/config/SYSTEM").read_bytes())
    assert system["ControlSet002", "App"] == {
        "text": (1, b"a\0\0\0"),
        "number": (4, b"\1\0\0\0"),
        "list": (7, b"a\0\0\0b\0\0\0\0\0"),
        "bytes": (3, b"abcd"),
    }


def test_a_file_is_replaced_by_rename_whatever_case_names_it(tree):
    library = tree / "Windows/System32/ntdll.dll"
    (twin,) = tree.glob("Windows/WinSxS/*/ntdll.dll")
    assert library.samefile(twin)

    with Windows(tree) as windows:
        windows.write(r"\WINDOWS\system32\NTDLL.DLL", "two\nlines")

    assert library.read_bytes() == b"two\r\nlines"
    assert twin.read_bytes().startswith(b"MZ")


def test_file_permissions_go_to_the_sidecar(tree, tmp_path):
    sddl, sidecar = "O:BAG:SYD:P(A;;FA;;;SY)", tmp_path / "ntfs.json"
    with Windows(tree, sidecar) as windows:
        windows.protect(r"\Windows\win.ini", sddl)
    assert Volume(tree, sidecar).security(r"\Windows\win.ini", False) == descriptor(sddl)
