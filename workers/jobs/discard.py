from portal.actions.promotions import mark_discarded
from portal.errors import Refused
from portal.models import Access, Promotion
from portal.models.stores import Copy
from workers.run import Run
from workers.steps.assigning import discard_copy
from workers.steps.farm import refresh
from workers.steps.recovery import delete


def main(run: Run) -> None:
    if copy := Copy.objects.filter(promotion=run.job.parameters["promotion"]).first():
        discard_copy(run, copy)
    if run.subject(Promotion, "promotion").version:
        run.step(f"Reading {run.vdisk}")
        refresh(run, run.vdisk)
    promotion = run.subject(Promotion, "promotion")
    if promotion.version:
        if promotion.version.access != Access.PRODUCTION:
            delete(run, promotion.version)
        elif promotion.verified:
            raise Refused(f"{promotion.version} is in production. Roll it back instead.")
        else:
            run.log(f"{promotion.version} stays: it was released unverified. Roll it back.")
    with run.writing():
        mark_discarded(run.job, promotion)
