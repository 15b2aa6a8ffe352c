from portal.actions.versions import check_step
from portal.models import Version
from portal.queries.version_steps import step_for
from workers.run import Run
from workers.steps.farm import refresh


def confirmed_version(run: Run) -> Version:
    """The job's version, if by a fresh read its step still has the effects that were confirmed."""
    run.step(f"Reading {run.vdisk}")
    refresh(run, run.vdisk)
    version = run.subject(Version, "version")
    check_step(step_for(version, run.job.parameters["step"]), run.job.parameters["effects"])
    return version
