import json
from collections.abc import Iterable, Mapping
from itertools import batched

from django.db import connection
from django.db.models import Model

from portal.models.text import storable


def copy_rows(model: type[Model], rows: Iterable[Mapping[str, object]]) -> None:
    """Like bulk_create, by COPY, which is several times as fast. Keys are column names."""
    columns = [field.column for field in model._meta.concrete_fields if not field.primary_key]
    quoted = ", ".join(f'"{column}"' for column in columns)
    query = f"COPY {model._meta.db_table} ({quoted}) FROM STDIN"
    with connection.cursor() as cursor, cursor.copy(query) as copy:
        for row in rows:
            copy.write_row([storable(row[str(column)]) for column in columns])


def update_rows(model: type[Model], rows: Mapping[int, Mapping[str, object]]) -> None:
    """Like bulk_update, in one statement that writes only the rows that differ. By id."""
    if not rows:
        return
    columns = [f'"{column}"' for column in next(iter(rows.values()))]
    old, new = (", ".join(f"{side}.{column}" for column in columns) for side in ("kept", "given"))
    table = model._meta.db_table
    query = (
        f"UPDATE {table} kept SET ({', '.join(columns)}) = ROW({new}) "
        f"FROM json_populate_recordset(NULL::{table}, %s) given "
        f"WHERE kept.id = given.id AND ROW({old}) IS DISTINCT FROM ROW({new})"
    )
    with connection.cursor() as cursor:
        for batch in batched(rows.items(), 5000, strict=False):
            cursor.execute(query, [json.dumps([storable({**row, "id": id}) for id, row in batch])])
