"""The component's own JSON documents. Writes commit with the call, and are dropped if it fails."""

import json
from typing import Any

from . import host

# A noncharacter, which sorts after all text.
_LAST = "\U0010ffff"


def get(key: str) -> Any:
    """The document, or None if there is none."""
    with host.reached():
        found = host.store.get(key)
    return None if found is None else json.loads(found)


def put(key: str, value: object) -> None:
    with host.reached():
        host.store.put(key, json.dumps(value).encode())


def delete(key: str) -> None:
    with host.reached():
        host.store.delete(key)


def scan(prefix: str, limit: int, *, reverse: bool = False) -> list[tuple[str, Any]]:
    """At most `limit` keys that start with `prefix`, with their documents, from the highest down if `reverse`."""
    with host.reached():
        return [(key, json.loads(value)) for key, value in host.store.scan(prefix, prefix + _LAST, limit, reverse)]
