"""Added to the Python scaffold, to reach what its own tools do not."""

import logging
import random
import time
from typing import Literal, TypedDict

from stagehost import ToolError, call_tool, context, files, http, store, tool, variable


class Place(TypedDict):
    city: str


@tool("read")
def echo(place: Place, tags: list[str] | None = None, speed: Literal["slow", "fast"] = "slow") -> object:
    """Returns its arguments."""
    return {"place": place, "tags": tags, "speed": speed}


@tool("idempotent")
def use_host() -> object:
    """Uses every import."""
    for key in ("a/1", "a/2", "a/3", "b/1"):
        store.put(key, {"key": key})
    store.delete("a/3")
    files.write("out/copy.txt", files.read("data/note.txt") or b"")
    files.write("out/gone.txt", "gone")
    files.remove("out/gone.txt")
    logging.getLogger(__name__).warning("a word for the operator")
    response = http.send("POST", f"{variable('EXAMPLE_API_URL')}/items/1", json={"city": "Köln"})
    return {
        "scan": store.scan("a/", 5, reverse=True),
        "entries": files.entries("data"),
        "isMissing": files.read("data/none.txt") is None and store.get("none") is None,
        "actor": context()["actor"],
        "contentType": response.headers["content-type"],
        "token": variable("EXAMPLE_API_TOKEN"),
        "ungranted": variable("PATH", "unseen"),
        "random": random.random(),
        "seconds": time.time(),
    }


@tool("read")
def fail(how: str) -> object:
    """Fails."""
    if how == "file":
        return files.read("private/key")
    if how == "call":
        return call_tool("greet", {"name": "Ada"})
    if how == "body":
        raise ToolError("Busy.", body={"wait": 1})
    raise TypeError("a bug")
