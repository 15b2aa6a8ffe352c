"""Random trees and edits, merged by the portal on the lab and by plain dictionaries here."""

import random
import re

from tests.plans.trees import CONTAINER, FOLDERS, KEYS, LEAVES, NAMES, TEXTS, edited, merged
from tests.support.site import PROD_SQL, TEST_SQL, text

CASES = 30


def random_edits(chance, removals):
    return [
        (
            chance.choice([KEYS, FOLDERS]),
            tuple(chance.choices(NAMES, k=chance.randrange(3))),
            chance.choice([None, *LEAVES]),
            chance.choice(TEXTS + [None] * removals),
        )
        for _ in range(8)
    ]


def spelled(trees, host):
    """{path: text, or None for a key or folder}, with each case under a root of its own."""
    return {
        "\\".join([root, f"case{case}", *names]).replace("{}", host): (
            None if it is CONTAINER else it.replace("{}0", f"{TEST_SQL}0").replace("{}", host)
        )
        for case, tree in enumerate(trees)
        for (root, *names), it in tree.items()
    }


def planting(trees, host):
    def edit(windows):
        if windows.key(KEYS):
            windows.delete_key(KEYS)
            windows.delete(FOLDERS)
        windows.path(FOLDERS).mkdir()
        for path, words in sorted(spelled(trees, host).items()):
            parent, _, name = path.rpartition("\\")
            if path.startswith(KEYS):
                windows.set(*([path] if words is None else [parent, {name: words}]))
            elif words is None:
                windows.path(path).mkdir()
            else:
                windows.write(path, words)

    return edit


def found_in(disk, number):
    found = {}
    for key, values in disk.registry(number).items():
        if key.startswith("Tree\\"):
            found[f"SOFTWARE\\{key}"] = None
            found |= {f"SOFTWARE\\{key}\\{name}": text(it) for name, it in values.items()}
    for file in disk.file(number, "Tree").rglob("*"):
        path = "\\".join(["", *file.relative_to(disk.file(number, "")).parts])
        found[path] = file.read_text() if file.is_file() else None
    return found


def test_applying_a_plan_gives_the_three_way_merge(site):
    chance, roots = random.Random(4), {(KEYS,): CONTAINER, (FOLDERS,): CONTAINER}
    bases = [edited(roots, random_edits(chance, 0)) for _ in range(CASES)]
    theirs, ours = ([edited(it, random_edits(chance, 3)) for it in bases] for _ in range(2))
    winners = [chance.choice(["ours", "theirs"]) for _ in range(CASES)]
    expected, clashes = zip(*map(merged, bases, theirs, ours, winners, strict=True), strict=True)

    def case_of(conflict):
        return int(re.search(r"\\case(\d+)", conflict["path"])[1])

    lineage = site.new_lineage(planting(bases, TEST_SQL), planting(ours, PROD_SQL))
    promotion = lineage.plan(planting(theirs, TEST_SQL))
    clashing = {case for case, clashed in enumerate(clashes) if clashed}
    assert set(map(case_of, promotion["conflicts"])) == clashing
    assert 0 < len(clashing) < CASES
    while conflicts := promotion["conflicts"]:
        chosen = {it["id"]: {"choice": winners[case_of(it)]} for it in conflicts}
        site.operator.do(f"{promotion.path}/resolve", resolutions=chosen)

    picked = site.viewer.get(f"/change-sets/{promotion['change_sets'][0]}")["changes"]
    old, new = spelled(bases, TEST_SQL), spelled(theirs, TEST_SQL)
    assert len(picked) == sum(old.get(path, ...) != new.get(path, ...) for path in old | new)
    assert sorted(id for ids in promotion["outcomes"].values() for id in ids) == picked
    promotion.approve().apply()
    # What is expected is spelled with prod's host alone, so no source value was written.
    assert found_in(lineage.prod, 1) == spelled(expected, PROD_SQL)
