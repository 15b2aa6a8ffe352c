from portal.actions.mirror_versions import description_change
from portal.models import Version
from workers.remote import pvs
from workers.run import Run
from workers.steps.farm import changing, ref


def main(run: Run) -> None:
    version = run.subject(Version, "version")
    run.step(f"Describing {version}", until=1)
    with changing(run, description_change(version)):
        pvs.describe_version(run.server, ref(version), run.job.parameters["description"])
