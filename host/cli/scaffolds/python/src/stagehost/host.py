"""The way to the host, which exists only inside the built component."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from .errors import ToolError

if TYPE_CHECKING or sys.platform == "wasi":
    from componentize_py_types import Err
    from wit_world.imports import calls, files, http, store, types
    from wit_world.imports import context as caller

__all__ = ["call_tool", "context", "files", "http", "reached", "store", "types", "variable"]


@contextmanager
def reached() -> Iterator[None]:
    """Turns what the host refuses into a ToolError."""
    if sys.platform not in {"wasi"}:
        raise RuntimeError("There is no host outside the built component. In a test, use unittest.mock.patch.")
    try:
        yield
    except Err as error:
        failure = error.value
        if isinstance(failure, str):
            other = json.loads(failure)
            raise ToolError(other["message"], retryable=other.get("retryable", False), body=other.get("body")) from None
        raise ToolError(failure.message, retryable=failure.code == "unavailable", code=failure.code) from None


def variable(name: str, default: str | None = None) -> str:
    """A granted variable, or a granted secret's placeholder. Read it in a tool: at import time there are none."""
    value = os.environ.get(name, default)
    if value is None:
        raise ToolError(f"{name} has no value. Grant it, and set it in the project's .env.")
    return value


def context() -> dict[str, Any]:
    """Who is calling: "actor" and "roles", with "run" and "slice" when the call is a slice's job."""
    with reached():
        return dict(json.loads(caller.get()))


def call_tool(name: str, arguments: dict[str, Any]) -> Any:
    """Calls another component's tool. Only a job may, and only those under `[tools] call` in its grants."""
    with reached():
        return json.loads(calls.call(name, json.dumps(arguments)))
