"""The tools that have been declared, listed and called as wit/stagehost.wit describes."""

import inspect
import json
import traceback
from collections.abc import Callable
from typing import Any, Literal, TypeVar, get_args, get_type_hints

from . import schema
from .errors import ToolError

Effect = Literal["read", "write", "idempotent"]
Function = TypeVar("Function", bound=Callable[..., object])

_tools: dict[str, tuple[dict[str, Any], Callable[..., object]]] = {}


def tool(effect: Effect, name: str | None = None) -> Callable[[Function], Function]:
    """Declares a function as a tool, by default under its own name with hyphens for underscores."""
    if effect not in get_args(Effect):
        raise TypeError('Give the effect, as in @tool("read"). It is "read", "write" or "idempotent".')

    def declare(function: Function) -> Function:
        listed = name or function.__name__.replace("_", "-")
        if listed in _tools:
            raise TypeError(f"Two tools are called {listed}. Rename one.")
        if inspect.iscoroutinefunction(function):
            raise TypeError(f"The tool {listed} is async. Make it a plain function.")
        parameters = inspect.signature(function).parameters
        hints = get_type_hints(function, include_extras=True)
        required = [key for key, parameter in parameters.items() if parameter.default is parameter.empty]
        declared = {
            "name": listed,
            "description": inspect.getdoc(function) or "",
            "inputSchema": schema.of_object({key: hints.get(key, Any) for key in parameters}, required),
            "effect": effect,
        }
        _tools[listed] = (declared, function)
        return function

    return declare


def listing(kind: str) -> str:
    return json.dumps({"version": 1, "kind": kind, "tools": [declared for declared, _ in _tools.values()]})


def call(name: str, arguments: str) -> str:
    """The tool's result as JSON. The host has checked the arguments against the schema."""
    if name not in _tools:
        raise ToolError(f"This component has no tool `{name}`.")
    declared, function = _tools[name]
    known = declared["inputSchema"]["properties"]
    given = {key: value for key, value in json.loads(arguments).items() if key in known and value is not None}
    try:
        return json.dumps(function(**given), allow_nan=False)
    except ToolError:
        raise
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        file = place.filename.rpartition("/")[2]
        raise ToolError(f"{type(error).__name__}: {error} ({file}, line {place.lineno})") from error
