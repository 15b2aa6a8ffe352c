import os
import random
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from lab.security import descriptor
from lab.win32.volume import Volume
from portal.formats import filelist
from tests.remote.image_farm import ImageFarm, sha256, wait_until
from workers.remote import images
from workers.remote.errors import ConnectionLost, RemoteError, ScriptFailed

CONFIG = r"\Windows\System32\config"
DENY_ALL = "O:SYG:SYD:P(D;OICI;FA;;;WD)"


@pytest.fixture
def farm(small_farm):
    return ImageFarm(small_farm)


def survey(farm, number=0):
    return images.survey(farm.conn, farm.farm.ref(number), farm.token)


def fetch(farm, pieces):
    received = []
    images.download(farm.conn, farm.token, pieces, lambda piece, data: received.append(data))
    return b"".join(received)


def listed(farm):
    listing = fetch(farm, survey(farm).listing.pieces)
    return filelist.split(listing)[0], {entry.path: entry for entry in filelist.entries(listing)}


def test_a_capture_gets_hives_and_logs_exactly_and_leaves_no_trace(farm):
    with farm.edit() as windows:
        windows.set(r"SOFTWARE\Bulk", {"noise": random.Random(1).randbytes(100_000)})
        windows.write(rf"{CONFIG}\software.log1", b"a log")
        windows.delete(rf"{CONFIG}\DRIVERS")
    before = farm.fingerprint(0)

    hives = survey(farm).hives

    assert set(hives) == {"SYSTEM", "SOFTWARE", "DEFAULT", "COMPONENTS", "NTUSER"}
    assert [mount.read_only for mount in farm.mounts()] == [True]
    primary, on_disk = hives["SOFTWARE"].primary, windows.path(rf"{CONFIG}\SOFTWARE").read_bytes()
    assert (primary.size, primary.sha256) == (len(on_disk), sha256(on_disk))
    assert {piece.size for piece in primary.pieces[:-1]} == {16384}
    log = next(log for log in hives["SOFTWARE"].logs if log.path.endswith("1"))
    wanted = [primary.pieces[3], *primary.pieces[:2], *log.pieces]
    assert fetch(farm, wanted) == on_disk[49152:65536] + on_disk[:32768] + b"a log"

    images.clean_up(farm.conn, farm.token)
    images.clean_up(farm.conn, farm.token)
    assert farm.is_tidy()
    assert farm.fingerprint(0) == before
    assert not farm.farm.events("change")
    assert any("read-only" in line for line in farm.logs)
    assert farm.fractions[-1] == 1


def test_the_listing_describes_every_entry_and_enters_no_junction(farm, tmp_path):
    (tmp_path / "outside.txt").write_text("the server's own")
    long_path = "\\Data" + ("\\" + "long" * 40) * 3
    odd = "\\Data\\$(é 😀) \ud800.txt"
    with farm.edit() as windows:
        for path in (r"\Data\b.txt", r"\Data\A\inner", r"\Data\a.txt", r"\Data\_", long_path, odd):
            windows.write(path, b"12345")
        windows.link_file(r"\Data\twin.txt", r"\Data\b.txt")
        windows.protect(r"\Data\A", DENY_ALL)
        windows.path(r"\Data\junction").symlink_to(tmp_path)
        windows.path(r"\Data").joinpath("tab\tand|bar").touch()
    os.utime(windows.path(r"\Data\a.txt"), ns=(0, 1_234_567_800))
    volume = Volume(farm.tree(0), farm.sidecar(0))
    volume.set_attributes(r"\data\A.TXT", 0x3)
    volume.set_streams(r"\Data\a.txt", [f"stream{number:02}" for number in range(20)])
    volume.save()

    descriptors, entries = listed(farm)

    assert len(entries) == 1 + sum(len(d + f) for _, d, f in os.walk(farm.tree(0)))
    assert list(entries) == sorted(entries, key=lambda path: path.upper().split("\\"))
    assert list(descriptors) == sorted(descriptors)
    plain = entries[r"\Data\a.txt"]
    assert (plain.attributes, plain.size, plain.modified) == (3, 5, 116444736012345678)
    assert plain.streams.split(":") == [f"stream{number:02}" for number in range(20)]
    assert (plain.links, entries[r"\Data\twin.txt"].links) == (1, 2)
    assert descriptors[entries[r"\Data\A"].descriptor] == descriptor(DENY_ALL)
    assert [entries[path].size for path in (r"\Data\A\inner", long_path, odd)] == [5, 5, 5]
    assert entries[r"\Data\junction"].attributes == 0x410
    assert tmp_path.name.encode("utf-16-le") in entries[r"\Data\junction"].reparse
    assert {e.path: e.error for e in entries.values() if e.error} == {"\\Data\\tab\tand|bar": 123}


def test_one_new_file_changes_few_pieces_of_the_listing(farm):
    with farm.edit() as windows:
        for number in range(1500):
            windows.write(rf"\Many\file-with-a-fairly-long-name-{number}.dll", b"")
    before = survey(farm).listing.pieces
    farm.farm.add_version("test")
    with farm.edit(1) as windows:
        windows.write(r"\Many\added.dll", b"")

    listing = survey(farm, 1).listing

    assert len(listing.pieces) > 25
    assert 1 <= len({p.sha256 for p in listing.pieces} - {p.sha256 for p in before}) <= 3
    data = fetch(farm, listing.pieces)
    assert sha256(data) == listing.sha256
    assert data.count(b"fairly-long") == 1500


def test_files_are_hashed_and_what_cannot_be_read_gives_its_error(farm, tmp_path):
    (tmp_path / "outside.txt").write_text("the server's own")
    large = random.Random(2).randbytes(2 * 2**20 + 5)
    with farm.edit() as windows:
        windows.write(r"\App\large.bin", large)
        windows.write(r"\App\empty", b"")
        windows.write("\\App\\\udc00", b"odd")
        windows.protect(r"\App", DENY_ALL)
        windows.path(r"\junction").symlink_to(tmp_path)
    errors = {
        r"\App\missing": 2,
        r"\Missing\file": 2,
        r"\App": 1920,
        r"\junction": 1920,
        r"\junction\outside.txt": 3,
        r"\App\..\App\empty": 123,
        r"\App\empty:stream": 123,
        "\\App\\empty\0": 123,
        r"C:\Windows\win.ini": 123,
    }
    paths = [r"\APP\Large.bin", r"\App\empty", "\\App\\\udc00", *errors]
    survey(farm)

    found = images.hash_files(farm.conn, farm.token, paths, split=paths[:2])

    assert {path: found[path] for path in errors} == errors
    assert [found[path].sha256 for path in paths[:3]] == [*map(sha256, (large, b"", b"odd"))]
    assert [len(found[path].pieces) for path in paths[:3]] == [33, 0, 0]
    assert fetch(farm, found[paths[0]].pieces) == large


def test_sam_and_security_never_leave_the_server(farm):
    names = ["SAM", "security", "SAM.LOG1", "SECURITY{1}.TM.blf", r"RegBack\SAM", "SECURI~1.LOG"]
    paths = [rf"{CONFIG}\{name}" for name in names] + [rf"\Windows.old{CONFIG}\SAM"]
    with farm.edit() as windows:
        for path in paths:
            windows.write(path, b"secret")
    survey(farm)

    assert images.hash_files(farm.conn, farm.token, paths, paths) == dict.fromkeys(paths, 5)
    with pytest.raises(ScriptFailed, match=r"config\\SAM: SAM and SECURITY.* are never opened"):
        fetch(farm, [images.Piece(paths[0], 0, 6, sha256(b"secret"))])


def test_asking_for_nothing_makes_no_remote_call(farm):
    assert fetch(farm, []) == b""
    assert images.hash_files(farm.conn, farm.token, [], []) == {}
    assert farm.commands() == 0


def test_a_download_that_breaks_off_resumes_and_each_piece_arrives_once(farm):
    contents = random.Random(3).randbytes(900_000)
    with farm.edit() as windows:
        windows.write(r"\large.bin", contents)
    survey(farm)
    found = images.hash_files(farm.conn, farm.token, [r"\large.bin"], [r"\large.bin"])
    # The first try loses its connection, and the second gets wrong bytes halfway.
    farm.lab.fault("image/download", "drop", server=farm.farm.server)
    spoilt = contents[:500_000] + bytes(400_000)
    versions = iter([spoilt, contents])
    farm.conn.on_log = lambda _: windows.path(r"\large.bin").write_bytes(next(versions))

    assert fetch(farm, found[r"\large.bin"].pieces) == contents
    assert farm.commands() == 2 + 3


def test_a_piece_with_another_hash_is_never_handed_over(farm):
    piece = replace(survey(farm).listing.pieces[0], sha256=sha256(b"other"))

    with pytest.raises(ConnectionLost, match="arrived damaged"):
        images.download(farm.conn, farm.token, [piece], lambda *_: pytest.fail("handed over"))


def test_reading_needs_a_survey_and_a_plain_token(farm):
    with pytest.raises(ScriptFailed, match="no image mounted"):
        images.hash_files(farm.conn, farm.token, [r"\x"], [])
    with pytest.raises(ScriptFailed, match="A token is"):
        images.clean_up(farm.conn, "..")


def test_an_image_without_windows_is_refused_and_dismounted(small_farm):
    with pytest.raises(ScriptFailed, match="No volume of the image holds"):
        images.survey(small_farm.connect(), small_farm.ref(0), "job")
    assert not small_farm.lab.mounts(small_farm.server)


def test_a_server_holds_one_image_and_jobs_leave_each_others_alone(farm):
    survey(farm)

    with pytest.raises(ScriptFailed, match=rf"Another job \({farm.token}\)"):
        images.survey(farm.conn, farm.farm.ref(0), "second")
    images.clean_up(farm.conn, "second")

    assert farm.mounts()


def test_a_mount_that_someone_else_made_is_left_alone(farm, run_text):
    run_text(
        "$path = Get-VersionPath $Parameters (Get-CheckedVersion $Parameters)\n"
        "Mount-DiskImage $path -Access ReadOnly; Write-Result @{}",
        vars(farm.farm.ref(0)),
        libraries=["Pvs.ps1"],
    )

    with pytest.raises(ScriptFailed, match="Someone else has attached"):
        survey(farm)
    images.clean_up(farm.conn, farm.token)

    assert farm.mounts()


def test_clean_up_stops_a_script_that_hangs_just_after_mounting(farm):
    farm.lab.fault("Mount-DiskImage", "hang", when="after", server=farm.farm.server)
    with ThreadPoolExecutor() as pool:
        orphan = pool.submit(survey, farm)
        wait_until(farm.mounts)

        images.clean_up(farm.conn, farm.token)

        assert isinstance(orphan.exception(), RemoteError)
    assert farm.is_tidy()


def test_a_server_without_the_console_can_be_cleaned(farm):
    with farm.lab.edit() as state:
        state.servers[farm.farm.server].has_console = False
    with pytest.raises(ScriptFailed, match="snap-in"):
        survey(farm)

    images.clean_up(farm.conn, farm.token)

    assert farm.is_tidy()


def test_a_scratch_folder_that_others_can_read_is_refused(farm):
    farm.scratch.mkdir(parents=True)

    with pytest.raises(ScriptFailed, match="PvsPortal: it is not private to administrators"):
        survey(farm)
    assert not farm.mounts()


def test_a_missing_privilege_is_named(farm):
    farm.lab.fault("AdjustTokenPrivileges", skip=1, server=farm.farm.server)

    with pytest.raises(ScriptFailed, match="does not hold SeRestorePrivilege"):
        survey(farm)
