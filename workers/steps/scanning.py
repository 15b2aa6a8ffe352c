from portal.actions.findings import save_scan
from portal.models import Snapshot
from portal.queries.images import image_of
from portal.scans.facts import facts
from portal.scans.image import scan_image
from workers.run import Run


def scan(run: Run, snapshot: Snapshot) -> None:
    image = image_of(snapshot)
    found, described = scan_image(image), facts(image)
    with run.writing():
        save_scan(snapshot, described, found)
