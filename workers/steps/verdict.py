"""Windows' own verdict on the hives of a mounted version."""

from portal import hives
from portal.scans.finding import Finding
from portal.scans.verdict import Walk, disagreements, refusal
from workers.remote import images
from workers.run import Run
from workers.steps.transfer import fetch


def windows_verdict(run: Run, token: str, survey: images.Survey) -> list[Finding]:
    """Load a copy of each hive on the server, and hold what happens against our own scan."""
    run.step("Asking Windows to load a copy of each hive")
    copies = images.load_copies(run.server, token, {area: {} for area in survey.hives})
    return [
        finding
        for area, copy in copies.items()
        for finding in _judge(run, token, area, survey.hives[area], copy)
    ]


def _judge(
    run: Run, token: str, area: str, files: images.HiveFiles, copy: images.LoadedCopy | int
) -> list[Finding]:
    primary, *logs = (blob.read() for blob in fetch(run, token, [files.primary, *files.logs]))
    try:
        ours = hives.scan(hives.replay(primary, logs))
    except hives.NotAHive:
        ours = None
    if isinstance(copy, int):
        return refusal(area, ours, copy)
    walk = Walk(copy.keys, copy.values, copy.failures)
    return disagreements(area, ours, walk, lambda: fetch(run, token, [copy.file])[0].read())
