from lab.farm.domain import DEFAULT_SDDL, EXEMPTIONS, SCM_KEY, sid_of
from tests.support.portal import eventually
from tests.support.services import SOAP, STREAM, ServiceFarm

CUSTOM = "D:P(D;;DT;;;DU)(A;;GA;;;BA)(A;;CCLCSWRC;;;S-1-5-21-1-2-3-4000)(A;;CCLCRP;;;SY)"


def callers(shown, server):
    return {it["server"]: it["state"] for it in shown[server]["services"][0]["callers"]}


def test_a_grant_over_four_servers_with_one_down_is_retried_there_and_undone_exactly(site):
    farm, admin = ServiceFarm(site, "ABCD"), site.admin
    a, b, c, d = farm.servers
    farm.set_descriptor(b, STREAM, CUSTOM)
    with farm.domain.editing(b) as machine:
        machine.registry[SCM_KEY] = {EXEMPTIONS: ["dns"]}
    with farm.domain.editing(c) as machine:
        machine.build = 9600  # 2012 R2 has no exemption list
    original = farm.permissions()
    site.lab.set_up(d, False)

    change = farm.preview()
    assert farm.outcomes(change) == ["planned", "planned", "planned", "failed"]
    assert admin.get(change)["servers"][2]["differences"] == [
        f"{title}: {farm.group} gains query, list dependents, start, stop."
        for title in ("Stream Service", "Soap Server")
    ]
    assert callers(farm.shown(), a) == dict.fromkeys([b, c, d], "uncovered")
    assert farm.events("change") == []
    assert "nothing to undo" in admin.refused(409, f"{change}/undo")["detail"]
    assert "nothing to retry" in admin.refused(409, f"{change}/retry")["detail"]

    assert admin.fails(f"{change}/apply").startswith(f"It failed on 1 of 4 server(s). {d}: ")
    assert farm.outcomes(change) == ["changed", "changed", "changed", "failed"]
    assert admin.get(change)["state"] == "incomplete"
    entry = f"(A;;LCSWRPWP;;;{sid_of(f'{farm.name} servers')})"
    granted = DEFAULT_SDDL.replace("S:(", f"{entry}S:(")
    assert farm.permissions() == {
        a: (granted, granted, [STREAM, SOAP]),
        b: (CUSTOM + entry, granted, ["dns", STREAM, SOAP]),
        c: (granted, granted, None),
        d: original[d],
    }
    assert "has been applied" in admin.refused(409, f"{change}/apply")["detail"]

    alert, visitor = f"missed a server of {farm.name} site", site.portal.visitor("viewer")
    assert alert in visitor.get("/").text

    site.lab.set_up(d, True)
    earlier = len(farm.events("shell"))
    admin.do(f"{change}/retry")
    assert {event.server for event in farm.events("shell")[earlier:]} == {d}
    assert (admin.get(change)["state"], farm.permissions()[d][0]) == ("applied", granted)
    assert alert not in visitor.get("/").text

    farm.domain.reboot(a)
    shown = farm.read()
    for target, state in ((a, "covered"), (b, "needs_reboot"), (c, "covered")):
        assert callers(shown, target)[d] == state
        assert farm.domain.may_control(d, target, STREAM) == (state == "covered")
    assert [it["drift"] for it in shown.values()] == [[]] * 4

    admin.do(f"{change}/undo")
    assert (admin.get(change)["state"], farm.permissions()) == ("undone", original)
    assert [it["drift"] for it in farm.shown().values()] == [[]] * 4
    audited = farm.audited()
    assert ("operator", "service_rights.preview_requested") in audited
    counts = {"apply_requested": 1, "failed": 1, "retry_requested": 1, "changed": 4, "undone": 4}
    assert {it: audited.count(("admin", f"service_rights.{it}")) for it in counts} == counts


def test_a_second_run_writes_nothing_and_nothing_overwrites_what_changed_since(site):
    farm, admin = ServiceFarm(site), site.admin
    a, b = farm.servers
    original = farm.permissions()
    first, second = farm.preview(), farm.preview(account=f' "{farm.group.upper()}" ')
    admin.do(f"{first}/apply")
    writes = farm.events("change")
    admin.do(f"{second}/apply")
    assert (farm.outcomes(second), farm.events("change")) == (["unchanged"] * 2, writes)
    admin.refused(409, f"{second}/undo")

    revocation = farm.preview("revoke")
    granted = farm.permissions()[b][0]
    farm.set_descriptor(b, STREAM, granted.replace("D:", "D:(A;;LC;;;BU)"))
    edited = farm.permissions()[b]
    assert "changed since the preview" in admin.fails(f"{revocation}/apply")
    assert farm.permissions() == {a: original[a], b: edited}
    admin.do(f"{revocation}/undo")

    error = admin.fails(f"{first}/undo")
    assert "changed since" in error
    assert "BUILTIN\\Users gains query" in error
    assert farm.permissions() == {a: original[a], b: edited}
    farm.set_descriptor(b, STREAM, granted)
    admin.do(f"{first}/retry")
    assert farm.permissions() == original


def test_a_write_that_is_cut_short_or_ignored_is_reported_and_can_be_finished_and_undone(site):
    farm, admin = ServiceFarm(site, "ABC"), site.admin
    a, b, c = farm.servers
    original, change = farm.permissions(), farm.preview()
    site.lab.fault("services/write", "drop", when="after", server=a)
    site.lab.fault("SetServiceObjectSecurity", code=5, server=b, skip=1)
    site.lab.fault("SetServiceObjectSecurity", server=c)
    admin.fails(f"{change}/apply")
    _, denied, ignored = (row["error"] for row in admin.get(change)["servers"])
    assert farm.outcomes(change) == ["failed"] * 3
    assert "local administrator" in denied
    assert "reads back differently" in ignored

    earlier = len(farm.events("change"))
    admin.do(f"{change}/retry")
    assert {event.server for event in farm.events("change")[earlier:]} == {b, c}
    assert farm.permissions()[a] == farm.permissions()[b] == farm.permissions()[c] != original[a]
    assert [it["drift"] for it in farm.shown().values()] == [[]] * 3
    admin.do(f"{change}/undo")
    assert farm.permissions() == original


def test_roles_bad_input_and_a_read_only_farm_refuse(site):
    farm, admin, operator = ServiceFarm(site), site.admin, site.operator
    path, server = f"{farm.path}/service-rights", f"/servers/{farm.ids[farm.servers[0]]}"
    grant = {"action": "grant", "account": farm.group}
    for wrong in (
        {"rights": ["change permissions"]},
        {"rights": []},
        {"services": ["Spooler"]},
        {"site": "Elsewhere"},
        {"account": "two\nnames"},
    ):
        assert operator.refused(422, path, **grant | wrong)["detail"].startswith(*wrong)
    assert "knows no account" in operator.fails(path, action="grant", account="LAB\\o'neil $(1)")
    assert "never changes" in operator.fails(path, action="revoke", account="Domain Admins")
    hopeless = f"/service-rights/{admin.all(path)[0]['id']}"
    assert "no server" in admin.refused(409, f"{hopeless}/apply")["detail"]

    site.viewer.refused(403, path, **grant)
    site.viewer.refused(403, f"{farm.path}/services/read")
    site.viewer.refused(403, f"{server}/stream-service", action="start")
    operator.refused(403, f"{server}/accept-drift")

    queued = farm.preview()
    site.lab.fault("services/read", "hang", server=farm.servers[0])
    holder = operator.post(f"{farm.path}/services/read")["job"]["id"]
    eventually(lambda: not site.lab.read().faults)
    jobs = [admin.post(f"{queued}/apply"), admin.post(f"{server}/stream-service", action="start")]
    assert "Wait for job" in admin.refused(409, f"{queued}/undo")["detail"]
    farm.make_read_only()
    operator.post(f"/jobs/{holder}/cancel")
    assert all("read-only" in admin.wait(it["job"]["id"])["error"] for it in jobs)

    change = farm.preview()
    for step in ("apply", "retry", "undo"):
        site.approver.refused(403, f"{change}/{step}")
        assert "read-only" in admin.refused(409, f"{change}/{step}")["detail"]
    for action in ("start", "stop", "restart"):
        assert (
            "read-only" in admin.refused(409, f"{server}/stream-service", action=action)["detail"]
        )
    assert farm.events("change") == []


def test_a_scheduled_read_flags_drift_and_a_new_member_that_must_reboot(site):
    farm, admin = ServiceFarm(site), site.admin
    a, b = farm.servers
    farm.put_in_group([a])
    farm.domain.reboot(b)
    with farm.domain.editing(a) as machine:
        machine.build = 14393
    admin.do(f"{farm.preview(services=[STREAM])}/apply")
    assert callers(farm.shown(), a) == {b: "uncovered"}
    admin.refused(409, f"/servers/{farm.ids[b]}/accept-drift")

    farm.put_in_group([a, b])
    farm.set_descriptor(b, STREAM, DEFAULT_SDDL)
    farm.set_descriptor(b, SOAP, DEFAULT_SDDL.replace("D:", "D:(A;;DC;;;AU)"))
    age = "UPDATE portal_job SET created_at = created_at - interval '2 days' WHERE farm_id = %s"
    site.portal.sql(age, farm.id)
    assert len(eventually(lambda: farm.shown()[b]["drift"])) == 2
    alert, overview = f"The service rights of {b} have drifted", site.portal.visitor("viewer")
    assert alert in overview.get("/").text
    assert callers(farm.shown(), a) == {b: "needs_reboot"}
    assert not farm.domain.may_control(b, a, STREAM)

    farm.domain.reboot(b)
    admin.do(f"{farm.preview(services=[STREAM])}/apply")
    assert callers(farm.shown(), a) == {b: "covered"}
    assert farm.domain.may_control(b, a, STREAM)
    assert farm.shown()[b]["drift"] == [
        "Soap Server: NT AUTHORITY\\Authenticated Users gains change its settings."
    ]
    admin.post(f"/servers/{farm.ids[b]}/accept-drift")
    assert alert not in overview.get("/").text
    assert farm.audited().count(("(portal)", "service_rights.drifted")) == 1
    assert ("admin", "service_rights.drift_accepted") in farm.audited()


def test_the_last_server_that_serves_a_vdisk_is_never_stopped(site):
    farm, operator = ServiceFarm(site), site.operator
    a, b = farm.servers
    on = {server: f"/servers/{id}/stream-service" for server, id in farm.ids.items()}

    def states():
        return [farm.domain.machine(server).services[STREAM].state for server in farm.servers]

    both = [operator.post(on[server], action="stop")["job"]["id"] for server in (a, b)]
    stopped, refused = map(operator.wait, both)
    assert (stopped["state"], states()) == ("succeeded", ["Stopped", "Running"])
    assert refused["error"].startswith(f"{b} is the last server known to serve {farm.vdisk},")
    with site.lab.edit() as state:
        state.servers[a].is_streaming = True  # PVS has not noticed yet
    assert "last server" in operator.fails(on[b], action="restart")

    site.lab.fault("StartService", code=1058, server=a)
    assert "disabled" in operator.fails(on[a], action="start")
    operator.do(on[a], action="start")
    earlier = len(farm.events("change"))
    operator.do(on[b], action="restart")
    assert [it.name for it in farm.events("change")[earlier:]] == ["sc.exe stop", "sc.exe start"]

    site.lab.set_replication_lag(None)
    with site.lab.edit() as state:
        state.vdisks[farm.vdisk].highest.written_on = b  # the other lacks the file
    assert "last server" in operator.fails(on[b], action="stop")
    assert states() == ["Running", "Running"]
    done = [action for actor, action in farm.audited() if actor == "operator"]
    assert {"stream_service.stop", "stream_service.start", "stream_service.restart"} <= set(done)
