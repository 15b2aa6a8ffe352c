from collections.abc import Callable

from django.db.models import F

from portal.models import Value, VDisk

ValueReader = Callable[[int | None, int | None], dict[str, str]]


def value_reader() -> ValueReader:
    """Reads all values once. The result gives those of an environment, as a lineage sees them."""
    values = list(Value.objects.order_by(F("lineage").asc(nulls_first=True), "name"))

    def values_in(environment_id: int | None, lineage_id: int | None) -> dict[str, str]:
        return {
            value.name: value.text
            for value in values
            if value.environment_id == environment_id and value.lineage_id in (None, lineage_id)
        }

    return values_in


def values_of(vdisk: VDisk) -> dict[str, str]:
    return value_reader()(vdisk.environment_id, vdisk.lineage_id)
