"""Capture: read a version into a snapshot, scan it, and compare it with its neighbours."""

from collections.abc import Collection

from portal.actions.captures import adopt_snapshot, link_copies, save_inspection, save_snapshot
from portal.actions.comparisons import compare_snapshots
from portal.actions.findings import save_verdict
from portal.actions.hand_over import inspect_hand_over, starting_point
from portal.actions.manual_steps import steps_seen_in, tick_from_evidence
from portal.actions.planning import replan_stale
from portal.actions.scans import follow_up_verdict, trace_silent_changes
from portal.actions.store import store_bytes
from portal.hives import NotAHive, replay
from portal.models import Access, Blob, HiveFile, Snapshot, Version
from portal.queries.scans import flaws_of
from portal.scans.flaws import pack
from workers.run import Run
from workers.steps.file_hashes import hash_and_keep
from workers.steps.scanning import scan, scan_descendants
from workers.steps.transfer import fetch, mounted
from workers.steps.verdict import windows_verdict

Part = HiveFile.Part


def capture(
    run: Run, version: Version, *, deep: bool = False, written: Collection[str] = ()
) -> Snapshot:
    """`written` names files to hash even if their size and time are as before."""
    with mounted(run, version) as (token, survey):
        is_final = version.access != Access.MAINTENANCE
        files = [file for hive in survey.hives.values() for file in (hive.primary, *hive.logs)]
        listing, *blobs = fetch(run, token, [survey.listing, *files])
        earlier = version.snapshot or (version.parent.snapshot if version.parent else None)
        hashed, flaws = hash_and_keep(
            run, token, listing.read(), earlier, deep=deep, written=written
        )
        verdict = windows_verdict(run, token, survey) if deep else None

    run.step(f"Scanning {version}")
    hive_files, remaining = [], iter(blobs)
    for name, hive in survey.hives.items():
        hive_files += _hive_files(name, next(remaining), [next(remaining) for _ in hive.logs])
    packed_flaws = store_bytes(pack(flaws)) if flaws else None
    known = flaws_of(earlier)
    silent = [path for path, flaw in flaws.items() if flaw.was and flaw != known.get(path)]
    with run.writing():
        snapshot = save_snapshot(version, listing, hashed, hive_files)
        save_inspection(snapshot, packed_flaws, is_complete=deep or earlier is None)
        link_copies(snapshot)
    is_news = version.snapshot_id != snapshot.pk
    scan(run, snapshot)
    if verdict is not None:
        with run.writing():
            save_verdict(snapshot, verdict)

    run.step(f"Comparing {version} with its neighbours")
    parent = Version.objects.filter(children=version).first()
    since_parent = (
        compare_snapshots(parent.snapshot, snapshot) if parent and parent.snapshot else None
    )
    start = starting_point(snapshot)
    if start and start != snapshot:
        inspect_hand_over(snapshot, start)
    done = steps_seen_in(snapshot), steps_seen_in(version.snapshot)
    with run.writing():
        adopt_snapshot(run.job, snapshot, is_final, since_parent.pk if since_parent else None)
        tick_from_evidence(run.job, snapshot, *done)
        replan_stale(version.vdisk)
        trace_silent_changes(version, silent)
        follow_up_verdict(version)
    if is_news:
        scan_descendants(run, version)
    for child in version.children.all():
        if child.snapshot:
            compare_snapshots(snapshot, child.snapshot)
    version.refresh_from_db()
    return snapshot


def final_snapshot(run: Run, version: Version) -> Snapshot:
    """The snapshot of a released version, captured now if the stored one may be out of date."""
    if version.snapshot and version.snapshot_is_final:
        return version.snapshot
    return capture(run, version)


def _hive_files(name: str, primary: Blob, logs: list[Blob]) -> list[HiveFile]:
    replayed = primary
    if logs:
        data = primary.read()
        try:
            recovered = replay(data, [log.read() for log in logs])
        except NotAHive:  # the scan reports it
            recovered = data
        replayed = primary if recovered == data else store_bytes(recovered)
    parts = [(Part.PRIMARY, primary), (Part.REPLAYED, replayed), *((Part.LOG, log) for log in logs)]
    return [HiveFile(hive=name, part=part, blob=blob) for part, blob in parts]
