from datetime import UTC, datetime

from tests.support.portal import eventually
from tests.support.site import unmet


def level(number):
    return lambda windows: windows.set(r"SOFTWARE\Vendor\App", {"Level": number})


class Steps:
    def __init__(self, disk, number):
        self.site, self.path = disk.site, f"/versions/{disk.versions()[number]['id']}"

    def __getitem__(self, name):
        return {it["name"]: it for it in self.site.viewer.all(f"{self.path}/steps")}[name]

    def start(self, client, name):
        return client.post(f"{self.path}/steps/{name}", effects=self[name]["effects"])["job"]["id"]

    def take(self, client, name):
        client.do(f"{self.path}/steps/{name}", effects=self[name]["effects"])

    def refusal(self, name, client=None, status=409):
        path, effects = f"{self.path}/steps/{name}", self[name]["effects"]
        return (client or self.site.admin).refused(status, path, effects=effects)["detail"]


def test_revert_override_and_delete_are_confirmed_and_open_no_side_door(site):
    lineage = site.new_lineage()
    prod, approver, operator = lineage.prod, site.approver, site.operator
    site.lab.add_device(lineage.name, f"{lineage.name}-pc", "Desktops", "production", prod.name)
    lineage.console_version(prod, level(1))
    base, top = Steps(prod, 0), Steps(prod, 1)

    for name in ("revert-to-test", "override", "delete"):
        assert "approver role" in top.refusal(name, operator, 403)
    assert "is in production" in top.refusal("delete")
    assert "PVS does not allow" in base.refusal("revert-to-test")
    assert "none to clear" in top.refusal("clear-override")
    approver.refused(422, f"{top.path}/steps/shred")
    unconfirmed = approver.refused(409, f"{top.path}/steps/revert-to-maintenance")["detail"]
    assert f"Production devices (1) boot {prod.name} v0" in unconfirmed

    # The portal's picture is out of date, and the job finds that out before it acts.
    site.lab.boot(f"{lineage.name}-pc")
    assert "Shut them down" in approver.wait(top.start(approver, "revert-to-test"))["error"]
    site.lab.shut_down(f"{lineage.name}-pc")

    base.take(approver, "override")
    assert site.lab.read().vdisks[prod.name].override == 0
    assert "was rolled back" in base.refusal("clear-override")
    assert "was rolled back" in top.refusal("override")
    assert "would bring" in top.refusal("merge-to-base")

    top.take(approver, "revert-to-maintenance")
    assert prod.accesses() == {0: "production", 1: "maintenance"}
    assert "Release it to production first" in top.refusal("override")
    again = approver.refused(409, f"{top.path}/release", access="production")
    assert "second_person" in unmet(again)
    base.take(approver, "clear-override")

    site.viewer.refused(403, f"{top.path}/describe", description="x")
    operator.refused(422, f"{top.path}/describe", description="😀" * 101)
    operator.do(f"{top.path}/describe", description='Büro "$(exit)"')
    assert site.lab.read().vdisks[prod.name].highest.description == 'Büro "$(exit)"'
    site.lab.fault("Remove-PvsDiskVersion", code=175)  # as if -Version were only for merged ones
    top.take(approver, "delete")
    assert (prod.accesses(), site.lab.read().vdisks[prod.name].override) == (
        {0: "production"},
        None,
    )

    done = {it["action"]: it["actor"] for it in lineage.events()}
    assert {done[f"version.{it}"] for it in ("reverted", "deleted")} == {"approver"}
    assert {done[f"vdisk.{it}"] for it in ("rolled_back", "override_cleared")} == {"approver"}
    assert done["version.described"] == "operator"


def test_a_merge_captures_first_is_followed_as_a_task_and_waits_in_test(site):
    lineage = site.new_lineage()
    test, operator, lab = lineage.test, site.operator, site.lab
    assert "needs more versions" in Steps(test, 0).refusal("merge-to-base")
    with lab.edit() as state:
        state.farms[lineage.name].holds_merges = True
    lab.fault("image/survey", server=lineage.server)  # so its background capture fails
    lineage.console_version(test, level(1))
    assert test.versions()[1]["snapshot"] is None
    top = Steps(test, 1)
    assert "cannot be rolled back to v0, v1" in top["merge-to-base"]["effects"][-1]
    top.refusal("merge-to-base", site.viewer, 403)

    def merge_under_way():
        job = top.start(operator, "merge-to-base")
        eventually(lambda: "as task" in str(operator.all(f"/jobs/{job}/log")))
        return job

    def end_merge(**how):
        with lab.console(test.name) as chain:
            chain.end_merge(**how)

    job = merge_under_way()
    assert test.versions()[1]["snapshot"]
    operator.post(f"/jobs/{job}/cancel")
    assert (operator.wait(job)["state"], list(test.accesses())) == ("cancelled", [0, 1])
    job = merge_under_way()
    end_merge(error="The disk is full")
    assert "The disk is full" in operator.wait(job)["error"]
    job = merge_under_way()
    end_merge()
    assert operator.wait(job)["state"] == "succeeded"
    assert test.accesses() == {0: "production", 1: "production", 2: "test"}

    merged = Steps(test, 2).path
    assert "cannot be rolled back to" in operator.get(f"{merged}/review")["warnings"][0]
    operator.do(f"{merged}/release", access="production")
    lab.add_device(lineage.name, f"{lineage.name}-pc", "Desktops", "production", test.name, 1)
    lineage.sync()
    assert f"still run or boot {test.name} v1" in Steps(test, 0).refusal("delete")
    lab.shut_down(f"{lineage.name}-pc")
    lineage.sync()
    assert "A merge has replaced it" in top["delete"]["effects"][-1]
    top.take(operator, "delete")
    assert list(test.accesses()) == [0, 2]
    assert [it["actor"] for it in lineage.events(q="version.merged")] == ["operator"]


def test_a_promotions_version_is_left_to_its_promotion(site):
    lineage = site.new_lineage()
    promotion = lineage.plan(level(1)).approve().apply()
    version = Steps(lineage.prod, 1)
    assert "Discard it from there" in version.refusal("delete")
    site.admin.refused(409, f"{version.path}/describe", description="Fine to release")

    promotion.release()
    version.take(site.approver, "revert-to-test")
    assert (promotion["state"], lineage.prod.accesses()[1]) == ("verified", "test")
    again = site.approver.refused(409, f"{version.path}/release", access="production")
    assert "Release it from there" in again["detail"]


def test_console_changes_are_attributed_and_captured_even_if_undone_between_syncs(site):
    lineage = site.new_lineage()
    test, lab = lineage.test, site.lab
    with lab.edit() as state:
        state.farms[lineage.name].is_audited = True
    with lab.console(test.name, "LAB\\packager") as chain:
        chain.release(chain.new_version(), "production")
    lineage.sync()
    first = test.versions()[1]["snapshot"]

    with lab.console(test.name, "LAB\\night-shift") as chain:
        chain.revert(chain.vdisk.highest, "maintenance")
        with test.editing(1) as windows:
            level(2)(windows)
        chain.release(chain.vdisk.highest, "production")
    lineage.sync()

    assert test.versions()[1]["snapshot"] not in (None, first)
    assert [(it["action"], it["actor"]) for it in lineage.events(q="PVS console")] == [
        ("version.created", "LAB\\packager (PVS console)"),
        ("version.released", "LAB\\night-shift (PVS console)"),
    ]

    with lab.edit() as state:
        farm = state.farms[lineage.name]
        farm.automatic_merge, farm.max_versions = True, 2
    lab.add_version(test.name, datetime.now(UTC), "One too many", "maintenance")
    lineage.sync()
    (warning,) = site.viewer.get(f"{Steps(test, 2).path}/review")["warnings"]
    assert "can start a merge" in warning
