"""Requests to the granted hosts: one buffered request, one answer."""

from collections.abc import Mapping
from dataclasses import dataclass
from json import dumps, loads
from typing import Any

from . import host


@dataclass(frozen=True)
class Response:
    """Header names are in lower case."""

    status: int
    headers: dict[str, str]
    body: bytes

    @property
    def is_success(self) -> bool:
        return 200 <= self.status < 300

    @property
    def is_transient(self) -> bool:
        """Whether the same request may succeed later."""
        return self.status in (408, 429) or self.status >= 500

    def text(self) -> str:
        return self.body.decode(errors="replace")

    def json(self) -> Any:
        return loads(self.body)


def send(
    method: str, url: str, *, headers: Mapping[str, str] | None = None, body: bytes | str = b"", json: object = None
) -> Response:
    """Any status is an answer; a ToolError means that there was none. The host swaps secrets into the headers."""
    sent = {name.lower(): value for name, value in (headers or {}).items()}
    if json is not None:
        sent.setdefault("content-type", "application/json")
        body = dumps(json)
    content = body.encode() if isinstance(body, str) else body
    with host.reached():
        answer = host.http.send(host.types.Request(method, url, list(sent.items()), content))
    received: dict[str, str] = {}
    for name, value in answer.headers:
        name = name.lower()
        received[name] = f"{received[name]}, {value}" if name in received else value
    return Response(answer.status, received, answer.body)
