from collections.abc import Iterable, Mapping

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
