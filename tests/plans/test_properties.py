"""Random trees and edits, against a three-way merge of plain dictionaries."""

from hypothesis import given, settings
from hypothesis import strategies as st

from portal.changes.compare import compare
from portal.plans.planner import make_plan
from portal.plans.verify import verify
from tests.changes.images import PROD, Disk, Store, source
from tests.plans.promoting import resolving
from tests.plans.trees import CONTAINER, FOLDERS, KEYS, LEAVES, NAMES, TEXTS, edited, merged

containers = st.lists(st.sampled_from(NAMES), max_size=3).map(tuple)
leaves = st.sampled_from(LEAVES)
texts = st.sampled_from(TEXTS)
edits = st.lists(
    st.tuples(st.sampled_from([KEYS, FOLDERS]), containers, st.none() | leaves, st.none() | texts),
    max_size=8,
)


def on_disk(tree, store, host):
    disk = Disk(store).set(KEYS).folder(FOLDERS)
    for path, text in tree.items():
        full = "\\".join(path).replace("{}", host)
        parent, _, name = full.rpartition("\\")
        if text is CONTAINER:
            (disk.set if path[0] == KEYS else disk.folder)(full)
            continue
        text = text.replace("{}0", "sql-test10").replace("{}", host)
        if path[0] == KEYS:
            disk.set(parent, {name: text})
        else:
            disk.write(full, text.encode())
    return disk


@settings(derandomize=True, deadline=None, max_examples=250)
@given(edits, edits, edits, st.sampled_from(["ours", "theirs"]))
def test_a_plan_is_the_three_way_merge(history, their_edits, our_edits, winner):
    base, store = edited({}, [(*edit[:3], edit[3] or "one") for edit in history]), Store()
    base |= {(KEYS,): CONTAINER, (FOLDERS,): CONTAINER}
    theirs, ours = edited(base, their_edits), edited(base, our_edits)
    picked = source(on_disk(base, store, "SQL-test1"), on_disk(theirs, store, "SQL-test1"))
    target = on_disk(ours, store, "sql-prod1")
    expected, clashed = merged(base, theirs, ours, winner)

    resolutions = {}
    made = make_plan([picked], target.image(), PROD, resolutions)
    assert bool(made.conflicts) == clashed
    while any(conflict.resolution is None for conflict in made.conflicts):
        resolutions |= resolving(made, winner)
        made = make_plan([picked], target.image(), PROD, resolutions)

    assert (made.obstacles, made.leftovers) == ([], [])
    assert len(picked.picks) == sum(base.get(path) != theirs.get(path) for path in base | theirs)
    assert sorted(made.outcomes) == [pick.id for pick in picked.picks]
    assert set(made.outcomes.values()) <= {"written", "already_there", "kept_ours"}
    # The expected image is made with the target's host alone, so no source value was written.
    result = target.applied(made).image()
    assert compare(on_disk(expected, store, "sql-prod1").image(), result) == []
    assert verify(target.image(), result, made.operations) == []
    assert make_plan([picked], result, PROD, resolutions).operations == []
