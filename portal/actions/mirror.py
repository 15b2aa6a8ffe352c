"""Bring the rows into line with what PVS reported. The states come as plain dictionaries."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from django.db.models import Model
from django.utils import timezone

from portal.actions.mirror_versions import mirror_versions
from portal.actions.servers import note_answer
from portal.errors import Refused
from portal.models import Device, Farm, Server, Store, VDisk
from portal.models.text import storable

Report = Mapping[str, Any]


def mirror_farm(farm: Farm, report: Report, read_at: datetime, only: VDisk | None = None) -> None:
    """Within `writing`. With `only`, the report holds that vDisk alone, if it still exists."""
    report = storable(report)
    _check_identity(farm, report)
    _mirror_rows(Server, farm, report["servers"], prune=True)
    farm.refresh_from_db(fields=["server"])  # it may have left the farm
    _mirror_rows(Store, farm, report["stores"], prune=True)
    farm.servers.filter(status="up").update(seen_at=read_at)
    server = farm.servers.filter(name__iexact=report["answered_by"]).first()
    if server is None:
        raise Refused(
            f"{report['answered_by']} answered, but is none of the farm's PVS servers. "
            "Give the address of a PVS server."
        )
    farm.pvs_id, farm.merges_above = report["id"], report["merges_above"]
    farm.first_server = farm.first_server or server.name
    farm.save(update_fields=["pvs_id", "merges_above", "first_server"])
    note_answer(farm, server)

    _mirror_vdisks(farm, report["vdisks"], read_at, only)
    vdisk_ids = dict(farm.vdisks.values_list("pvs_id", "pk"))
    devices = [
        {
            **{name: device[name] for name in ("id", "name", "collection", "type")},
            "vdisk_id": vdisk_ids.get(device["vdisk_id"]),
            "running_version": device["version"],
        }
        for device in report["devices"]
    ]
    _mirror_rows(Device, farm, devices, prune=only is None)
    if only is None:
        Farm.objects.filter(pk=farm.pk).update(synced_at=read_at, sync_error="")


def _check_identity(farm: Farm, report: Report) -> None:
    if farm.pvs_id and farm.pvs_id != report["id"]:
        raise Refused(
            f"{farm.address} belongs to another PVS farm, {report['name']}. "
            "Correct the address, or add that farm separately."
        )
    if twin := Farm.objects.filter(pvs_id=report["id"]).exclude(pk=farm.pk).first():
        raise Refused(f"This PVS farm is already in the portal, as {twin}. Use that one.")


def _mirror_rows(model: type[Model], farm: Farm, reports: Sequence[Report], prune: bool) -> None:
    rows = model._default_manager.filter(farm=farm)
    if prune:
        rows.exclude(pvs_id__in=[report["id"] for report in reports]).delete()
    if not reports:
        return
    fields = [name for name in reports[0] if name != "id"]
    stored = {pvs_id: values for pvs_id, *values in rows.values_list("pvs_id", *fields)}
    changed = [
        model(farm=farm, pvs_id=report["id"], **{name: report[name] for name in fields})
        for report in reports
        if stored.get(report["id"]) != [report[name] for name in fields]
    ]
    rows.bulk_create(
        changed, update_conflicts=True, unique_fields=["farm", "pvs_id"], update_fields=fields
    )


def _mirror_vdisks(
    farm: Farm, reports: Sequence[Report], read_at: datetime, only: VDisk | None
) -> None:
    rows = farm.vdisks.filter(pk=only.pk) if only else farm.vdisks.all()
    known = {vdisk.pvs_id: vdisk for vdisk in rows}
    store_ids = dict(farm.stores.values_list("pvs_id", "pk"))
    for report in reports:
        vdisk = known.pop(report["id"], None) or VDisk(farm=farm, pvs_id=report["id"])
        if vdisk.pk and vdisk.read_at > read_at:
            continue  # a slow sync must not undo what a job has seen since
        is_new = vdisk.pk is None
        for name in ("name", "site", "description", "size", "is_private"):
            setattr(vdisk, name, report[name])
        vdisk.store_id = store_ids.get(report["store_id"])
        vdisk.read_at, vdisk.deleted_at = read_at, None
        vdisk.save()
        mirror_versions(vdisk, report["versions"], report["audit"], quietly=is_new)
    for vdisk in known.values():
        if vdisk.read_at < read_at and not vdisk.deleted_at:
            vdisk.read_at, vdisk.deleted_at = read_at, timezone.now()
            vdisk.save()
            mirror_versions(vdisk, [], [], quietly=False)
