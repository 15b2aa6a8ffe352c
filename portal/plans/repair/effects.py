"""What a repair restores and loses, as people read it."""

from dataclasses import asdict, dataclass, field

from portal.changes import masking
from portal.changes.model import Address, Change, Kind, Op
from portal.plans.ledger import shown_path

MOST_LISTED = 1000


@dataclass(frozen=True, slots=True)
class Effect:
    path: str
    name: str | None
    what: str


@dataclass
class Effects:
    restores: list[Effect] = field(default_factory=list)
    loses: list[Effect] = field(default_factory=list)
    drops: list[Effect] = field(default_factory=list)  # by Windows, as it loads the hive
    set_aside: list[Effect] = field(default_factory=list)


def effect(address: Address, what: str) -> Effect:
    return Effect(shown_path(address), masking.show_name(address), masking.printable(what))


def noun(kind: Kind) -> str:
    return "its permissions" if kind is Kind.PERMISSION else f"the {kind}"


def dropped(address: Address, change: Change) -> Effect:
    if change.kind is Kind.KEY and change.op is not Op.REMOVED:
        return effect(address, "whatever the damage hides of the key")
    return effect(address, noun(change.kind))


def summary(effects: Effects) -> dict[str, object]:
    """Fit for JSON: each list as its length and its first items."""
    return {
        name: {"count": len(items), "first": [asdict(it) for it in items[:MOST_LISTED]]}
        for name, items in vars(effects).items()
    }
