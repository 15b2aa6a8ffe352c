"""What several actions insist on before they write."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from django.core.exceptions import NON_FIELD_ERRORS, ValidationError
from django.db.models import Model

from portal.errors import Invalid, Refused
from portal.models import Farm, Version
from portal.queries.gates.gate import OVERRIDABLE, Gate


@contextmanager
def validating() -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        fields = getattr(error, "message_dict", {NON_FIELD_ERRORS: error.messages})
        raise Invalid(
            " ".join(
                message if field == NON_FIELD_ERRORS else f"{field}: {message}"
                for field, messages in fields.items()
                for message in messages
            )
        ) from None


def save_valid(row: Model) -> None:
    with validating():
        row.full_clean()
    row.save()


def require_reason(reason: str, what: str) -> str:
    if not reason.strip():
        raise Invalid(f"Give a reason for {what}. It goes on the record.")
    return reason.strip()


def overrides_for(gates: list[Gate], asked: Mapping[str, str]) -> dict[str, str]:
    """Those of `asked` that lift one of these gates. The others are harmless, and not kept."""
    unmet = {gate.name for gate in gates if not gate.holds} & OVERRIDABLE
    return {
        name: require_reason(reason, f"overriding the gate {name}")
        for name, reason in asked.items()
        if name in unmet
    }


def spell_overrides(overrides: Mapping[str, str]) -> str:
    return "".join(f", overriding {gate} ({reason})" for gate, reason in overrides.items())


def require_changes_allowed(farm: Farm) -> None:
    if not farm.allows_changes:
        raise Refused(f"The farm {farm} is read-only. An admin can allow changes in the settings.")


def require_live(version: Version) -> None:
    if version.deleted_at:
        raise Refused(f"{version} no longer exists in PVS. Choose another version.")
