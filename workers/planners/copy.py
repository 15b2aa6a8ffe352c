"""A copy's plan builds on its source. The vDisk that it replaces gives values and settings."""

from dataclasses import replace

from portal.actions.comparisons import compare_snapshots
from portal.actions.copies import keep_texts
from portal.errors import Refused
from portal.models import JobState, Promotion, Snapshot
from portal.models.stores import Copy
from portal.plans.codec import digest
from portal.plans.copying import Replaced, plan_copy
from portal.plans.model import Obstacle
from portal.queries.changes import SURELY_NOISE
from portal.queries.findings import open_errors
from portal.queries.images import StoredContents, image_of, picks_of
from portal.queries.values import values_of
from workers.planners.basis import Basis, Planned
from workers.remote import stores
from workers.run import Later, Run
from workers.steps.capturing import final_snapshot


def plan(run: Run, promotion: Promotion, basis: Basis) -> Planned:
    copy, old = promotion.copy, run.vdisk
    _await_texts(run, copy)
    override = old.override()
    booting = final_snapshot(run, override) if override else basis.target
    run.step(f"Comparing {copy.source} with {booting}")
    settings = stores.read_settings(run.server, old.pvs_id)
    comparison = compare_snapshots(copy.source, booting)
    replaced = Replaced(
        image_of(booting),
        values_of(old),
        picks_of(comparison, comparison.changes.exclude(SURELY_NOISE)),
        [
            it
            for kept in promotion.change_sets.all()
            for it in picks_of(kept.comparison, kept.changes())
        ],
    )
    run.step(f"Searching and rewriting {copy.source}", until=1)
    values = values_of(copy.source.version.vdisk)
    planned, evened = plan_copy(image_of(copy.source), values, replaced, basis.resolutions)
    with run.writing():
        Copy.objects.filter(pk=copy.pk).update(
            settings=settings, comparison=comparison, evened=evened
        )
    planned = replace(
        planned,
        obstacles=[*planned.obstacles, *_new_damage(copy.source, booting)],
        digest=digest(StoredContents().naming_key, planned.digest, sorted(settings.items())),
    )
    return Planned(planned, built_on=copy.source)


def _await_texts(run: Run, copy: Copy) -> None:
    """Each planning asks once, since new values may call for other files."""
    job = copy.texts_job
    if job is None or job.pk < run.job.pk:
        with run.writing():
            job = keep_texts(copy)
    if job.is_active:
        raise Later(f"Waiting for the text files of {copy.source}", seconds=2)
    if job.state != JobState.SUCCEEDED:
        raise Refused(f"The text files of {copy.source} could not be read. {job.error}")


def _new_damage(source: Snapshot, replaced: Snapshot) -> list[Obstacle]:
    found = open_errors(source).exclude(identity__in=replaced.findings.values("identity"))
    advice = "The copy would bring it along. Repair the source, or accept the finding."
    return [Obstacle("corruption", it.path, f"{it.message} {advice}") for it in found]
