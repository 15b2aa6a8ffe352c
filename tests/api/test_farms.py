from datetime import UTC, datetime

import pytest

from portal.launcher.processes import free_port


def test_a_farm_is_mirrored_and_stays_read_only_until_an_admin_allows_changes(site):
    fields = site.new_farm()
    name, lab, admin = fields["name"], site.lab, site.admin
    del fields["allows_changes"]
    lab.add_vdisk(name, "Images", f"{name}-disk", datetime(2024, 3, 1, tzinfo=UTC))
    lab.add_device(name, f"{name}-pc", "Desktops", "production", f"{name}-disk", 0)
    site.approver.refused(403, "/farms", **fields)
    farm = f"/farms/{admin.do('/farms', **fields)}"

    vdisk = next(it for it in admin.all("/vdisks") if it["name"] == f"{name}-disk")
    assert [it["status"] for it in admin.all(f"{farm}/servers")] == ["up", "up"]
    assert {it["name"]: it["address"] for it in admin.all(f"{farm}/servers")} == lab.addresses(name)
    assert [it["name"] for it in admin.all(f"{farm}/stores")] == ["Images"]
    (device,) = admin.all(f"{farm}/devices")
    assert (device["vdisk"], device["running_version"]) == (vdisk["id"], 0)
    assert "read-only" in admin.refused(409, f"/vdisks/{vdisk['id']}/versions")["detail"]
    assert fields["password"] not in str(admin.all("/farms") + admin.all("/audit-events"))
    assert "already in the portal" in admin.fails("/farms", **fields | {"name": f"{name} again"})

    kept = {**fields, "password": "", "allows_changes": True}
    assert admin.request("PUT", farm, json=kept | {"address": "localhost:1"}).status_code == 422
    lab.set_up(f"{name}B".upper(), False)
    assert admin.wait(admin.call("PUT", farm, json=kept)["job"]["id"])["state"] == "succeeded"
    assert sorted(it["status"] for it in admin.all(f"{farm}/servers")) == ["down", "up"]
    admin.do(f"/vdisks/{vdisk['id']}/versions")


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        (lambda: {"password": "not it"}, "password"),
        (lambda: {"address": f"127.0.0.1:{free_port()}"}, "reach"),
        (lambda: {"ca_certificate": ""}, "certificate"),
    ],
    ids=["password", "address", "certificate"],
)
def test_a_farm_that_cannot_be_read_says_why(site, wrong, cause):
    fields = site.new_farm() | wrong()
    error = site.admin.fails("/farms", **fields)
    assert cause in error
    assert "Traceback" not in error
    assert fields["password"] not in error
    assert f"{fields['name']} could not be synced" in site.portal.visitor("viewer").get("/").text


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("address", "http://localhost:5985"),
        ("address", "localhost:port"),
        ("address", ""),
        ("ca_certificate", "é not a certificate"),
        ("password", ""),
        ("name", " "),
    ],
)
def test_a_farm_with_a_bad_field_is_refused_by_name(site, field, value):
    fields = {"name": "bad", "address": "localhost:1", "username": "u", "password": "p"}
    assert site.admin.refused(422, "/farms", **fields | {field: value})["detail"].startswith(field)
