"""Promote the newest test version of the demo's first lineage to prod, through the API.

Usage: python3 promote.py .data/demo/demo.json
"""

import json
import sys
import time
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import Request, urlopen

demo = json.loads(Path(sys.argv[1]).read_text())


def call(role, path, body=None):
    """GET, or POST if there is a body. `path` may be the `next` URL of a list."""
    url = path if path.startswith("http") else f"{demo['url']}/api/v1{path}"
    data = None if body is None else json.dumps(body).encode()
    headers = {"Authorization": f"Bearer {demo['tokens'][role]}"}
    try:
        with urlopen(Request(url, data, headers | {"Content-Type": "application/json"})) as reply:
            return json.load(reply)
    except HTTPError as error:
        sys.exit(f"{path}: {json.load(error)['detail']}")


def items(path):
    while path:
        page = call("viewer", path)
        yield from page["items"]
        path = page["next"]


def run(role, path, body):
    """Start a job and wait for it. Gives the id of what it created."""
    started = call(role, path, body)
    job = started["job"]
    while job["state"] in ("queued", "running"):
        time.sleep(0.5)
        job = call(role, f"/jobs/{job['id']}")
    if job["state"] != "succeeded":
        sys.exit(f"{path}: {job['error']}")
    return started.get("id")


vdisks = {vdisk["environment"]: vdisk["id"] for vdisk in next(items("/lineages"))["vdisks"]}
*_, before, after = items(f"/vdisks/{vdisks['test']}/versions")

comparison = run("operator", "/comparisons", {"before": before["id"], "after": after["id"]})
for change in items(f"/comparisons/{comparison}/changes?class=carry"):
    print(change["op"], change["kind"], change["path"], change["name"] or "")

picked = {"title": after["description"], "comparison": comparison}
change_set = run("operator", "/change-sets", picked)
target = {"change_sets": [change_set], "vdisk": vdisks["prod"]}
promotion = f"/promotions/{run('operator', '/promotions', target)}"

call("approver", f"{promotion}/approve", {"digest": call("approver", promotion)["digest"]})
run("operator", f"{promotion}/apply", {})
overrides = {"booted": "No test device in this example"}
run("approver", f"{promotion}/release", {"access": "production", "overrides": overrides})
print("The promotion is", call("viewer", promotion)["state"])
