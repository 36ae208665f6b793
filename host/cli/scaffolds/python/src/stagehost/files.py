"""The granted folders. A path is relative to the project, as in "data/users.json". Writes commit with the call."""

import json

from . import host


def read(path: str) -> bytes | None:
    """The file's bytes, or None if there is no such file."""
    with host.reached():
        return host.files.read(path)


def write(path: str, content: bytes | str) -> None:
    """Replaces or creates the file, and any folders above it."""
    with host.reached():
        host.files.write(path, content.encode() if isinstance(content, str) else content)


def remove(path: str) -> None:
    with host.reached():
        host.files.remove(path)


def entries(folder: str) -> list[dict[str, str]]:
    """The "name" and "kind" ("file" or "folder") of what the folder holds, sorted by name."""
    with host.reached():
        return list(json.loads(host.files.entries(folder)))
