from portal.plans.model import Choice, Resolution
from portal.plans.verify import verify
from tests.changes.images import plan


def promoted(before, after, target, **options):
    """The target after a plan that nothing stops, that verifies, and that leaves nothing to do."""
    made = plan(before, after, target, **options)
    assert [conflict for conflict in made.conflicts if not conflict.resolution] == []
    assert (made.obstacles, made.leftovers) == ([], [])
    result = target.applied(made)
    assert verify(target.image(), result.image(), made.operations) == []
    assert plan(before, after, result, **options).operations == []
    return result


def resolving(made, choice, text=""):
    return {conflict.id: Resolution(Choice(choice), text) for conflict in made.conflicts}
