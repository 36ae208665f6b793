"""Derives JSON Schemas from type hints, in the forms that every MCP client accepts."""

from types import NoneType, UnionType
from typing import (
    Annotated,
    Any,
    Literal,
    NotRequired,
    Required,
    Union,
    get_args,
    get_origin,
    get_type_hints,
    is_typeddict,
)

_PLAIN = {str: "string", int: "integer", float: "number", bool: "boolean"}


def of(hint: Any) -> dict[str, Any]:
    origin, parts = get_origin(hint) or hint, get_args(hint)
    if origin is Annotated:
        notes = [note for note in parts[1:] if isinstance(note, str)]
        return of(parts[0]) | ({"description": " ".join(notes)} if notes else {})
    if origin in (Required, NotRequired):
        return of(parts[0])
    if origin in (Union, UnionType):
        # An optional value is listed as its own type. Being absent from `required` says the rest.
        choices = [of(part) for part in parts if part is not NoneType]
        return choices[0] if len(choices) == 1 else {"anyOf": choices}
    if origin is Literal:
        is_uniform = len({type(part) for part in parts}) == 1
        return (of(type(parts[0])) if is_uniform else {}) | {"enum": list(parts)}
    if origin is list:
        return {"type": "array", "items": of(parts[0]) if parts else {}}
    if origin is dict:
        return {"type": "object", "additionalProperties": of(parts[1]) if parts else {}}
    if is_typeddict(hint):
        return of_object(get_type_hints(hint, include_extras=True), sorted(hint.__required_keys__))
    if hint in (Any, object):
        return {}
    if hint in _PLAIN:
        return {"type": _PLAIN[hint]}
    raise TypeError(f"{hint} is not a JSON type. Use str, int, float, bool, list, dict, Literal, a TypedDict or Any.")


def of_object(hints: dict[str, Any], required: list[str]) -> dict[str, Any]:
    return {"type": "object", "properties": {name: of(hint) for name, hint in hints.items()}, "required": required}
