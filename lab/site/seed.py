"""python -m lab seed: build the reference site, and enter it into a portal through the API.

Each step first asks the portal what it already has, so an interrupted seed is simply run again.
"""

import argparse
import json
import lzma
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel, ValidationError

from lab.farm import Lab
from lab.farm.folder import write_privately
from lab.site import history
from lab.site.builder import build
from lab.site.client import Client, Json, SeedFailed
from lab.site.model import Branch, Environment, Lineage
from lab.site.story import ENVIRONMENTS, LINEAGES, TEST


class Tokens(BaseModel):
    viewer: str
    operator: str
    approver: str
    admin: str


class Portal(BaseModel):
    url: str
    tokens: Tokens


def main(argv: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(prog="python -m lab seed")
    parser.add_argument("--data", type=Path, required=True, help="the lab's data folder")
    parser.add_argument("--hives", type=Path, help="real hives for the first lineage")
    parser.add_argument(
        "--lineages", type=int, choices=range(1, len(LINEAGES) + 1), default=len(LINEAGES)
    )
    options = parser.parse_args(argv)
    try:
        portal = _read_portal()
        lab = Lab(options.data)
        build(lab, options.hives, options.lineages)
        _seed(lab, portal, LINEAGES[: options.lineages])
    except (SeedFailed, OSError, lzma.LZMAError) as error:
        print(f"Seeding stopped: {error}\nRun it again to go on from there.", file=sys.stderr)
        return 1
    return 0


def _read_portal() -> Portal:
    try:
        return Portal.model_validate_json(os.environ.get("PVS_PORTAL_DEMO", ""))
    except ValidationError:
        raise SeedFailed(
            'Set PVS_PORTAL_DEMO to JSON with the portal\'s "url", and "tokens" for viewer, '
            "operator, approver and admin."
        ) from None


def _seed(lab: Lab, portal: Portal, lineages: Sequence[Lineage]) -> None:
    admin, operator, approver = (
        Client(portal.url, token)
        for token in (portal.tokens.admin, portal.tokens.operator, portal.tokens.approver)
    )
    _add_environments(admin)
    syncs = [_connect_farm(admin, lab, environment, lineages) for environment in ENVIRONMENTS]
    for job in filter(None, syncs):
        admin.finish(job)
    _add_lineages(admin, lineages)

    history.await_captures(operator, lineages[0])
    demo = {**portal.model_dump(), "disks": str(lab.folder / "disks")}
    write_privately(lab.folder / "demo.json", json.dumps(demo, indent=2).encode())

    for farm in operator.all("/farms"):
        operator.post(f"/farms/{farm['id']}/services/read")
    for lineage in lineages[1:]:
        history.await_captures(operator, lineage)
    history.add_promotions(operator, approver, lineages)
    history.add_deep_scans(operator, lineages)


def _add_environments(admin: Client) -> None:
    known = admin.by_name("/environments")
    for it in ENVIRONMENTS:
        if it.name not in known:
            admin.post(
                "/environments", name=it.name, is_protected=it.is_protected, values=it.values
            )


def _connect_farm(
    admin: Client, lab: Lab, environment: Environment, lineages: Sequence[Lineage]
) -> Json | None:
    """Returns the job that syncs the farm, if it needs one."""
    endpoint = lab.endpoint(environment.servers[0])
    addresses = lab.addresses(environment.farm)
    settings = {
        "name": environment.farm,
        "address": endpoint.url,
        "server_addresses": addresses,
        "username": endpoint.username,
        "password": endpoint.password,
        "ca_certificate": endpoint.ca_certificate,
        "allows_changes": True,
    }
    farm = admin.by_name("/farms").get(environment.farm)
    if farm is None:
        reply = admin.post("/farms", **settings, capture_servers=environment.servers)
    elif farm["server_addresses"] != addresses:  # a port of the lab was taken at this start
        reply = admin.put(f"/farms/{farm['id']}", **settings)
    elif {lineage.vdisk(environment) for lineage in lineages} - admin.by_name("/vdisks").keys():
        reply = admin.post(f"/farms/{farm['id']}/sync")
    else:
        return None
    job: Json = reply["job"]
    return job


def _add_lineages(admin: Client, lineages: Sequence[Lineage]) -> None:
    known, vdisks = admin.by_name("/lineages"), admin.by_name("/vdisks")
    for lineage in lineages:
        if lineage.name in known:
            continue
        branch_point = None
        if isinstance(branch := lineage.origin, Branch):
            branch_point = admin.version_id(branch.lineage.vdisk(TEST), branch.number)
        admin.post(
            "/lineages",
            name=lineage.name,
            description=lineage.description,
            vdisks={it.name: vdisks[lineage.vdisk(it)]["id"] for it in ENVIRONMENTS},
            branched_from=branch_point,
        )
