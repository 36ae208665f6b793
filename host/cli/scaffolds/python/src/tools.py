"""The connector's tools. Each is a function whose type hints give its schema and whose docstring describes it.

A tool's effect is "read", "write", or "idempotent" if doing it twice is the same as once.
"""

from typing import Annotated

from stagehost import ToolError, http, store, tool, variable


@tool("read")
def greet(name: Annotated[str, "Who to greet."]) -> dict[str, str]:
    """Greets someone by name."""
    if not name.strip():
        raise ToolError("The argument `name` is blank. Say who to greet.")
    return {"greeting": f"Hello, {name.strip()}!"}


@tool("write")
def count_visit(page: Annotated[str, "The page that was visited."]) -> dict[str, int]:
    """Counts a visit to a page and returns the total."""
    # Each call starts from a fresh instance, so what must last goes in the store.
    visits = (store.get(f"visits/{page}") or 0) + 1
    store.put(f"visits/{page}", visits)
    return {"visits": visits}


@tool("read")
def get_item(number: Annotated[int, "The item's number."]) -> object:
    """Fetches an item from the example API."""
    url = f"{variable('EXAMPLE_API_URL')}/items/{number}"
    response = http.send("GET", url, headers={"authorization": f"Bearer {variable('EXAMPLE_API_TOKEN')}"})
    if not response.is_success:
        raise ToolError(f"The example API answered {response.status}.", retryable=response.is_transient)
    return response.json()
