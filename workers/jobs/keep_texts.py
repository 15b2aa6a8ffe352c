"""Store the files of a copy's source that its plan must search, and that no capture kept."""

from portal.changes.model import VOLUME, Address, Change, FileState, Kind, Op
from portal.changes.reader import Reader
from portal.models import Promotion
from portal.plans.copying import files_to_keep
from portal.queries.images import image_of
from portal.queries.values import values_of
from workers.run import Run
from workers.steps.contents import keep_contents

LARGEST = 256 * 2**20  # the plan reports a larger one as not searched


def main(run: Run) -> None:
    promotion = run.subject(Promotion, "promotion")
    source = promotion.copy.source
    run.step(f"Listing the text files of {source}")
    reader = Reader(image_of(source))
    paths = files_to_keep(reader.image, values_of(run.vdisk), values_of(promotion.vdisk))
    wanted = [
        Change(Kind.FILE, Op.ADDED, address, None, file)
        for address in (Address(VOLUME, path) for path in paths)
        if isinstance(file := reader.state(address), FileState) and file.size <= LARGEST
    ]
    keep_contents(run, source.version, wanted)
