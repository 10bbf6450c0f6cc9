"""How dataclasses and named tuples are represented outside a kernel."""

import dataclasses
from collections import namedtuple
from functools import lru_cache
from itertools import islice
from typing import Any

MAX_FIELDS = 255


class Record(dict):
    """The fields of a dataclass or a namespace, as keys and as attributes."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in self:
            raise AttributeError(name)
        return self[name]


def convert_dataclass(value: Any) -> Record | tuple[Any, ...]:
    """Return a tuple if ``value`` unpacks into values, and a `Record` otherwise."""
    record = Record((field.name, getattr(value, field.name)) for field in dataclasses.fields(value))
    try:
        items = tuple(islice(value, MAX_FIELDS))
    except TypeError, KeyError, AttributeError:  # not iterable, or indexed by field name
        return record
    if all(isinstance(item, str) and item in record for item in items):  # iterates like a dict
        return record
    if len(items) != len(record):
        return items
    names_by_id = {id(field_value): name for name, field_value in dict.items(record)}
    names = [names_by_id.get(id(item), "") for item in items]
    return create_tuple_type(*(names if set(names) == set(record) else record))(*items)


@lru_cache(maxsize=64)
def create_tuple_type(*fields: str) -> Any:
    """Create a named tuple class that can also be indexed by field name."""
    if len(fields) > MAX_FIELDS:
        raise ValueError(f"A named tuple may have at most {MAX_FIELDS} fields. Got {len(fields)}.")

    class Result(namedtuple("Result", fields, rename=True)):  # type: ignore[misc]
        def __getitem__(self, key: Any) -> Any:
            return self._asdict()[key] if isinstance(key, str) else super().__getitem__(key)

    return Result
