import pytest

from lab.regf.damage import inject
from portal import hives
from portal.scans.verdict import Walk, disagreements, refusal
from tests.lab.regf_reading import libregf_contents
from tests.remote.image_farm import ImageFarm
from tests.remote.test_images import CONFIG, fetch, survey
from workers.remote import images


@pytest.fixture
def farm(small_farm):
    return ImageFarm(small_farm)


def test_windows_verdict_on_copies_is_held_against_the_scan(farm):
    with farm.edit() as windows:
        for path in (r"Hidden\A\Deep", r"Hidden\B", r"Lost\A"):
            windows.set(rf"SOFTWARE\{path}", {"x": "data"}, "O:SYG:SYD:P(D;CI;KA;;;WD)")
        sound = hives.scan(windows.hive("SOFTWARE").flush())
        inject(windows.hive("SOFTWARE"), "wrong_hash", r"\Hidden")
        inject(windows.hive("SOFTWARE"), "list_pointer", r"\Lost")
        windows.write(rf"{CONFIG}\DRIVERS", bytes(8192))
    before = farm.fingerprint(0)
    ours = {
        area: hives.scan(windows.path(rf"{CONFIG}\{area}").read_bytes())
        for area in ("SYSTEM", "SOFTWARE")
    }

    survey(farm)
    loads = {"SYSTEM": {}, "DRIVERS": {}, "SOFTWARE": {}}
    system, drivers, software = images.load_copies(farm.conn, farm.token, loads).values()
    healed = fetch(farm, software.file.pieces)
    assert not farm.loaded()

    def judged(index, copy, **differently):
        walk = Walk(copy.keys, copy.values, copy.failures)._replace(**differently)
        found = disagreements("HIVE", index, walk, lambda: healed)
        return {(finding.kind, finding.path) for finding in found}

    assert (system.keys, system.values) == (ours["SYSTEM"].keys, ours["SYSTEM"].values)
    assert judged(ours["SYSTEM"], system) == set()
    unopenable = ("key_unopenable", r"HIVE\Hidden\A")
    assert judged(ours["SOFTWARE"], software) == {unopenable}
    # Had our scan missed the damage, or had Windows read what we hold to be damaged:
    assert judged(sound, software) == {
        unopenable,
        ("scans_disagree", r"HIVE\Hidden"),
        ("scans_disagree", r"HIVE\Hidden\A"),
        ("scans_disagree", r"HIVE\Lost\A"),
    }
    assert ("scans_disagree", r"HIVE\Hidden") in judged(ours["SOFTWARE"], software, failures={})
    assert drivers == 1017
    assert [it.kind for it in refusal("DRIVERS", None, drivers)] == ["load_refused"]
    assert [it.kind for it in refusal("DRIVERS", sound, drivers)][1:] == ["scans_disagree"]

    loads = {"SOFTWARE": {r"\Hidden": "Aside"}}
    renamed = images.load_copies(farm.conn, farm.token, loads)["SOFTWARE"]
    assert renamed.failures == {r"\Aside\A": 2}
    keys = {"\\".join(path) for path in libregf_contents(fetch(farm, renamed.file.pieces))}
    assert {r"Aside\A\Deep", r"Aside\B", "Lost"} <= keys
    assert not {"Hidden", r"Lost\A"} & keys

    images.clean_up(farm.conn, farm.token)
    assert farm.is_tidy()
    assert farm.fingerprint(0) == before
