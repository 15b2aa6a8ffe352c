import re

import pytest
import requests

from tests.support.portal import Client


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "words"),
    [
        ("POST", "/comparisons", b"{not json", 400, "JSON"),
        ("POST", "/comparisons", b"\xff\xfe\xfd", 400, "JSON"),
        ("POST", "/comparisons", b"[" * 100_000, 400, "JSON"),
        ("POST", "/comparisons", b"", 422, "required"),
        ("POST", "/comparisons", b"[]", 422, "dictionary"),
        ("POST", "/comparisons", b'{"before": "x"}', 422, "before: "),
        ("POST", "/comparisons", b'{"before": 1e30, "after": 1}', 422, "before: "),
        ("POST", "/comparisons", b'{"before": 0, "after": 0}', 404, "no version"),
        ("POST", "/change-sets", b'{"title": "x", "comparison": 1, "chnages": []}', 422, "chnages"),
        ("POST", "/tokens", b'{"name": "a\\u0000"}', 422, "NUL"),
        ("POST", "/tokens", b'{"name": "a\\ud800"}', 422, "name: "),
        ("POST", "/tokens", b'{"name": "a", "days": 99999999999}', 422, "days"),
        ("POST", "/environments", b'{"name": "a b"}', 422, "name: "),
        ("POST", "/environments", b'{"name": "x", "values": {"sql": " "}}', 422, "sql"),
        ("POST", "/environments", b'{"name": "Test"}', 422, "exists"),
        ("POST", "/users", b'{"username": "x", "role": "admin", "password": "a"}', 422, "short"),
        ("GET", "/jobs?limit=0", None, 422, "limit: "),
        ("GET", "/audit-events?q=%00", None, 422, "NUL"),
        ("GET", "/jobs/99999999999999999999999", None, 404, "no job"),
        ("GET", "/jobs/seven", None, 404, "no such call"),
        ("DELETE", "/lineages", None, 405, "no such call"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_malformed_request_gets_a_problem_that_names_the_cause(
    site, method, path, body, status, words
):
    response = site.admin.request(method, path, data=body)
    assert response.headers["Content-Type"] == "application/problem+json"
    assert (response.status_code, response.json()["status"]) == (status, status)
    assert words in response.json()["detail"]


def test_no_call_in_the_spec_answers_without_a_token(site):
    spec = requests.get(f"{site.portal.url}/api/v1/openapi.json").json()
    stranger = Client(site.portal.url, "pvsp_wrong")
    calls = [(method, path) for path, methods in spec["paths"].items() for method in methods]
    assert len(calls) > 40
    for method, path in calls:
        url = site.portal.url + re.sub(r"\{\w+\}", "1", path)
        assert stranger.request(method, url).status_code == 401, path


def test_a_token_follows_its_owner_and_ends_when_revoked_or_expired(site):
    admin, password = site.admin, site.portal.password
    user = admin.post("/users", username="temporary", role="admin", password=password)
    client = site.portal.client("temporary")
    assert client.all("/users")
    admin.call("PUT", f"/users/{user['id']}", json={"role": "viewer", "is_active": True})
    assert client.request("GET", "/users").status_code == 403

    revoked, expired = (client.post("/tokens", name=name) for name in ("revoked", "expired"))
    assert admin.request("DELETE", f"/tokens/{revoked['id']}").status_code == 404
    client.call("DELETE", f"/tokens/{revoked['id']}")
    site.portal.sql("UPDATE portal_apitoken SET expires_at = now() WHERE id = %s", expired["id"])
    for token in (revoked, expired):
        assert Client(site.portal.url, token["secret"]).request("GET", "/me").status_code == 401
    assert client.token not in str(site.portal.sql("SELECT * FROM portal_apitoken"))

    admin.call("PUT", f"/users/{user['id']}", json={"role": "viewer", "is_active": False})
    assert client.request("GET", "/me").status_code == 401


def test_the_last_admin_cannot_step_down(site):
    path = f"/users/{site.admin.get('/me')['id']}"
    response = site.admin.request("PUT", path, json={"role": "viewer", "is_active": True})
    assert (response.status_code, site.admin.get("/me")["role"]) == (409, "admin")
