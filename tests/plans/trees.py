"""Trees as plain dictionaries, and their three-way merge."""

KEYS, FOLDERS, CONTAINER = r"SOFTWARE\Tree", r"\Tree", object()

NAMES, LEAVES = ["a", "b", "{}"], ["x.txt", "{}.txt"]
TEXTS = ["one", "two", "at {};", "{}0"]  # {} stands for the environment's host


def edited(tree, changes):
    """A tree maps tuples of names to text, or to CONTAINER. No text means removal."""
    tree = dict(tree)
    for root, names, leaf, text in changes:
        path = (root, *names, leaf) if leaf else (root, *names)
        if text:
            tree |= {(root, *names[:depth]): CONTAINER for depth in range(len(names) + 1)}
            tree[path] = text if leaf else CONTAINER
        elif len(path) > 1:
            tree = {other: it for other, it in tree.items() if other[: len(path)] != path}
    return tree


def merged(base, theirs, ours, winner):
    """The result, and whether it took a winner to reach it."""
    result, clashed = dict(ours), False
    changed = [path for path in base | theirs if base.get(path) != theirs.get(path)]
    for path in sorted(changed, key=len, reverse=True):
        old, new = base.get(path), theirs.get(path)
        beneath = [other for other in result if other[: len(path)] == path and other != path]
        if ours.get(path) == new:
            continue
        if ours.get(path) != old or (new is None and beneath):
            clashed = True
            if winner == "ours":
                continue
        if new is None:
            result = {other: it for other, it in result.items() if other[: len(path)] != path}
        else:
            result |= {path[:depth]: CONTAINER for depth in range(1, len(path))} | {path: new}
    return result, clashed
