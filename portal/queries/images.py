"""Stored snapshots and changes, in the form that the plain code takes."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import cast

from django.db.models import QuerySet

from portal.changes import codec
from portal.changes.image import Image, Stored
from portal.changes.model import Change, Class, Verdict
from portal.models import Blob, ChangeRow, Comparison, HiveFile, Plan, Snapshot
from portal.models.store import binary_cursor, id_of, naming_key, read_each
from portal.plans.codec import unpack_operations
from portal.plans.model import Operation, Pick


class StoredContents:
    @property
    def naming_key(self) -> bytes:
        return naming_key()

    def find(self, sha256s: Iterable[str]) -> Mapping[str, Stored]:
        names = {id_of(sha256): sha256 for sha256 in sha256s if sha256}
        query = "SELECT id, size, entries FROM portal_blob WHERE id = ANY(%b)"
        with binary_cursor() as cursor:
            rows = cursor.execute(query, [list(names)])
            return {names[row[0]]: Blob(*row) for row in rows}

    def read_each(self, found: Sequence[Stored]) -> Iterator[bytes]:
        return read_each(cast(Sequence[Blob], found))


def image_of(snapshot: Snapshot) -> Image:
    replayed = snapshot.hive_files.filter(part=HiveFile.Part.REPLAYED).select_related("blob")
    return Image({file.hive: file.blob for file in replayed}, snapshot.files, StoredContents())


def picks_of(comparison: Comparison, rows: QuerySet[ChangeRow]) -> list[Pick]:
    packed = comparison.blob.read() if comparison.blob else b""
    fields = "pk", "offset", "length", "change_class", "rule", "group", "before_text", "after_text"
    return [
        Pick(id, codec.unpack(packed[at : at + length]), Verdict(Class(name), *verdict))
        for id, at, length, name, *verdict in rows.order_by("pk").values_list(*fields).iterator()
    ]


def exact_change(row: ChangeRow) -> Change:
    assert row.comparison.blob
    return codec.unpack(row.comparison.blob.read(row.offset, row.length))


def operations_of(plan: Plan) -> list[Operation]:
    return unpack_operations(plan.blob.read())


def baseline_of(plan: Plan) -> Image:
    """What the plan's operations start from."""
    image = image_of(plan.target)
    healed = {
        name: Blob.objects.get(pk=bytes.fromhex(id)) for name, id in plan.healed_hives.items()
    }
    return replace(image, hives={**image.hives, **healed})
