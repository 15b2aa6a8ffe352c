import hashlib
import ssl
from datetime import UTC, datetime
from importlib.util import find_spec
from urllib.parse import urlsplit

from lab.site.windows import make_windows
from tests.support.portal import eventually


def add_windows(lab, farm, name):
    tree = lab.add_vdisk(farm, "Images", name, datetime(2024, 3, 1, tzinfo=UTC))
    make_windows(tree, lab.sidecar(name, 0))


def wait_for_step(site, job, words):
    eventually(lambda: words in site.viewer.get(f"/jobs/{job}")["step"])


def test_nothing_is_mounted_before_a_trial_and_background_captures_keep_their_hours(site):
    fields = site.new_farm() | {"capture_servers": [], "allows_changes": False}
    name, admin, lab = fields["name"], site.admin, site.lab
    for environment in ("test", "prod"):
        add_windows(lab, name, f"{name}_{environment}")
    farm = f"/farms/{admin.do('/farms', **fields)}"
    (vdisks,) = (it["vdisks"] for it in admin.all("/lineage-suggestions") if it["name"] == name)
    site.approver.refused(403, "/lineage-suggestions", names=[name])
    admin.refused(409, "/lineage-suggestions", names=["no such image"])
    (lineage,) = admin.post("/lineage-suggestions", names=[name])["ids"]
    (version,) = admin.all(f"/vdisks/{vdisks['test']}/versions")
    waiting = admin.all("/jobs", lineage=lineage)

    assert "trial capture" in admin.fails(f"/versions/{version['id']}/capture")
    assert "Choose one first" in admin.refused(409, f"{farm}/trial-capture")["detail"]
    assert "read-only" in admin.refused(409, f"/versions/{version['id']}/steps/override")["detail"]
    for path in ("trial-capture", "preflight"):
        site.approver.refused(403, f"{farm}/{path}")

    def choose(client=admin, **body):
        body = {"servers": [f"{name}b"]} | body
        return client.request("PUT", f"{farm}/capturing", json=body).status_code

    assert [choose(site.approver), choose(servers=["x"]), choose(captures_from=24)] == [
        403,
        422,
        422,
    ]
    hour = datetime.now(UTC).hour
    assert choose(captures_from=(hour + 2) % 24, captures_until=(hour + 3) % 24) == 200
    lab.fault("Mount-DiskImage", code=32)
    admin.fails(f"{farm}/trial-capture")
    assert "trial capture" in admin.fails(f"/versions/{version['id']}/capture")
    admin.do(f"{farm}/trial-capture", version=version["id"])
    for job in waiting:
        wait_for_step(site, job["id"], "capture hours")
    choose()

    assert [admin.wait(job["id"])["state"] for job in waiting] == ["succeeded"] * 2
    mounts = {it.server for it in lab.events("command") if it.name == "image/survey"}
    assert (f"{name}A".upper() in mounts, f"{name}B".upper() in mounts) == (False, True)
    assert admin.request("DELETE", farm).status_code == 409


def test_the_preflight_gives_each_fault_its_remedy_and_its_report_holds_no_secret(site):
    fields = site.new_farm()
    name, admin, lab = fields["name"], site.admin, site.lab
    first, second = f"{name}A".upper(), f"{name}B".upper()
    add_windows(lab, name, f"{name}-disk")
    with lab.edit() as state:
        state.farms[name].is_administrator = False
        state.farms[name].stores["Images"].server_paths[first] = r"\\files\images"
        state.servers[second].winrm["MaxMemoryPerShellMB"] = 150
        state.servers[second].has_console = False
    farm = f"/farms/{admin.do('/farms', **fields)}"
    assert admin.request("GET", f"{farm}/preflight").status_code == 409

    assert f"Store Images on {first}" in admin.fails(f"{farm}/preflight")

    report = site.viewer.get(f"{farm}/preflight")
    remedies = {
        (server["name"], check["name"]): check["remedy"]
        for server in report["servers"]
        for check in server["checks"]
        if check["remedy"]
    }
    assert "second hop" in remedies.pop((first, "Store Images"))
    assert "Security" in remedies.pop((first, "PVS rights"))
    assert r"Shell\MaxMemoryPerShellMB 1024" in remedies.pop((second, "WinRM quotas"))
    assert "Install the PVS console" in remedies.pop((second, "PVS snap-in"))
    assert remedies == {}

    wrong = site.new_farm() | {"password": "not-the-password"}
    farm = f"/farms/{admin.post('/farms', **wrong)['id']}"
    admin.fails(f"{farm}/preflight")
    text = site.portal.visitor("viewer").get(f"{farm}/preflight.json").text
    assert "refused the sign-in" in text
    assert not any(secret in text for secret in ("not-the-password", "svc-portal", "BEGIN"))
    assert site.approver.request("DELETE", farm).status_code == 403
    eventually(lambda: admin.request("DELETE", farm).status_code == 204)
    assert wrong["name"] not in [it["name"] for it in admin.all("/farms")]

    farm = f"/farms/{admin.do('/farms', **site.new_farm())}"
    preview = admin.post(f"{farm}/service-rights", action="grant", account="LAB\\nobody")
    admin.wait(preview["job"]["id"])
    eventually(lambda: admin.request("DELETE", farm).status_code == 204)


def test_a_pin_takes_the_place_of_a_ca_and_credssp_signs_in(site):
    fields, admin = site.new_farm(), site.admin
    pem = ssl.get_server_certificate(("127.0.0.1", urlsplit(fields["address"]).port))
    digest = hashlib.sha256(ssl.PEM_cert_to_DER_cert(pem)).digest()
    assert "one or the other" in admin.refused(422, "/farms", **fields, pins=["0" * 64])["detail"]
    fields |= {"ca_certificate": "", "authentication": "credssp"}
    assert "thumbprint" in admin.refused(422, "/farms", **fields, pins=["0" * 40])["detail"]
    added = admin.post("/farms", **fields, pins=["0" * 64])
    assert digest.hex() in admin.wait(added["job"]["id"])["error"]

    def error_with(**changes):
        body = fields | {"pins": ["0" * 64, f"\u200e{digest.hex(':').upper()}\r"]} | changes
        job = admin.call("PUT", f"/farms/{added['id']}", json=body)["job"]
        return admin.wait(job["id"])["error"]

    assert error_with() == ""
    assert "Enable-WSManCredSSP" in error_with(password="not it")
    if not find_spec("requests_kerberos"):
        assert "pvs-portal[kerberos]" in error_with(authentication="kerberos")


def capture_of(disk):
    return f"/versions/{disk.versions()[0]['id']}/capture"


def statuses(lineage):
    servers = lineage.operator.all(f"/farms/{lineage.farm}/servers")
    return {it["name"][-1]: it["status"] for it in servers if it["seen_at"]}


def test_work_moves_to_another_server_but_a_mount_is_cleaned_up_where_it_is(site):
    lineage = site.new_lineage()
    operator, lab, farm = site.operator, site.lab, f"/farms/{lineage.farm}"
    first, spare = lineage.server, f"{lineage.name}B".upper()
    lab.fault("image/survey", "hang", when="after", server=first)
    lost = operator.post(capture_of(lineage.test))["job"]["id"]
    eventually(lambda: lab.mounts(first))
    queued = operator.post(capture_of(lineage.prod))["job"]["id"]
    wait_for_step(site, queued, "Waiting for another job")
    lab.set_up(first, False)
    assert operator.wait(lost)["state"] == "failed"

    operator.do(f"{farm}/sync")
    assert statuses(lineage) == {"A": "down", "B": "up"}
    assert "chosen to mount" in operator.wait(queued)["error"]
    site.admin.call("PUT", f"{farm}/capturing", json={"servers": [first, spare]})
    operator.do(capture_of(lineage.prod))

    lab.set_up(spare, False)
    assert "None of the farm's 2 servers" in operator.fails(f"{farm}/sync")
    assert statuses(lineage) == {"A": "unknown", "B": "unknown"}
    page = site.portal.visitor("viewer").get(capture_of(lineage.prod).removesuffix("/capture"))
    assert "last seen" in page.text
    assert lab.mounts(first)
    lab.set_up(first, True)
    lineage.assert_nothing_left_on_the_server()
