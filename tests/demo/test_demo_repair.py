"""The demo's oldest damage: traced, repaired in a browser, and checked by libregf."""

from pathlib import Path

from playwright.sync_api import expect

from lab.regf import Hive
from tests.demo.test_demo import ready
from tests.lab.regf_reading import libregf_contents
from tests.support.browser import photograph, press
from tests.support.portal import Client, Portal, eventually
from tests.support.site import NOT_BOOTED, fingerprint

EXPLORER = ("Software", "Microsoft", "Windows", "CurrentVersion", "Explorer")
PROFILE = "Users/Default/NTUSER.DAT"


def with_permissions(data):
    hive = Hive(data)
    return {
        path: (values, hive.key("\\".join(path)).security)
        for path, values in libregf_contents(data).items()
    }


def stored_keys(key, path=()):
    """All but the damaged key's subkeys, which libregf will not step around."""
    found = {path: (key.values(), key.security)}
    for subkey in key.subkeys() if path != EXPLORER else ():
        found |= stored_keys(subkey, (*path, subkey.name))
    return found


def is_inside(path):
    return path[: len(EXPLORER)] == EXPLORER and path != EXPLORER


def files(tree):
    return {(str(file.relative_to(tree)), digest) for file, digest in fingerprint(tree).items()}


def test_a_key_damaged_years_ago_is_traced_through_its_branches_and_repaired(tmp_path, browser):
    with Portal("demo", tmp_path, "--lineages", 3) as portal:
        demo = ready(portal)
        api, approver = (Client(portal.url, demo["tokens"][it]) for it in ("operator", "approver"))
        vdisks = {it["name"]: it for it in api.all("/vdisks")}
        trunk, vdisk = vdisks["W2008R2-IE9-Prod"], vdisks["W2008R2-IE10-Prod"]
        uncaptured = "SELECT id FROM portal_version WHERE snapshot_id IS NULL"
        eventually(lambda: not portal.sql(uncaptured), patience=900)

        def top(vdisk):
            return max(api.all(f"/vdisks/{vdisk['id']}/versions"), key=lambda it: it["number"])

        def profile_damage(version):
            found = api.all(f"/versions/{version['id']}/findings")
            return [
                it for it in found if it["path"].startswith("NTUSER") and it["severity"] != "note"
            ]

        damaged = top(vdisk)
        (finding,) = profile_damage(top(trunk))
        assert finding["path"] == "\\".join(("NTUSER", *EXPLORER))
        page = browser.sign_in(portal, "operator")
        page.goto(f"{portal.url}/findings/{finding['id']}")
        origin = page.locator("#origin")
        expect(origin.locator("dd a")).to_have_text([f"{trunk['name']} v{n}" for n in (1, 2)])
        heir = origin.get_by_role("row").filter(has_text=vdisk["name"])
        expect(heir).to_contain_text("still has it")
        heir.get_by_role("link").click()
        expect(page.get_by_role("heading", level=1)).to_contain_text(vdisk["name"])
        photograph(page, "finding")

        press(page, "Find donors")
        eventually(page.locator(".donor, .alert").count)
        expect(page.locator(".donor").first).to_contain_text(f"{trunk['name']} v1")
        photograph(page, "donors")
        page.get_by_role("button", name="Plan this repair").first.click()
        eventually(page.locator("#gates").count)
        expect(page.locator("#repair")).to_contain_text("Windows drops")
        photograph(page, "repair")
        promotion = f"/promotions/{page.url.rpartition('/')[2]}"
        approver.post(f"{promotion}/approve", digest=api.get(promotion)["digest"])
        api.do(f"{promotion}/apply")
        approver.do(f"{promotion}/release", access="production", overrides=NOT_BOOTED)
        page.reload()
        expect(page.locator("#repair")).to_contain_text("no longer finds this damage")
        photograph(page, "repaired")

        repaired = top(vdisk)
        assert profile_damage(repaired) == []
        before, after = (
            Path(demo["disks"], vdisk["name"], str(it["number"])) for it in (damaged, repaired)
        )
        donor = Path(demo["disks"], trunk["name"], "1", PROFILE).read_bytes()
        restored = {path: it for path, it in with_permissions(donor).items() if is_inside(path)}
        untouched = stored_keys(Hive((before / PROFILE).read_bytes()).root)
        assert restored
        assert with_permissions((after / PROFILE).read_bytes()) == untouched | restored
        changed = {file for file, _ in files(before) ^ files(after)}
        assert changed - {f"{PROFILE}.LOG1", f"{PROFILE}.LOG2"} == {PROFILE}

        # No capture kept this library, so the other environment's farm is asked for it.
        found = api.all(f"/versions/{repaired['id']}/findings")
        library = next(it for it in found if it["path"].endswith("msxml6.dll"))
        donors = api.all(f"/donor-searches/{api.do(f'/findings/{library["id"]}/donors')}/donors")
        assert {it["refusal"] for it in donors if it["relation"] == "environment"} == {""}
