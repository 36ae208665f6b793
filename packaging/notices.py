"""The licence notices of the crates that are in the binary and in its built-in components."""

import json
import os
import re
from pathlib import Path
from typing import Any

from toolchain import run, rust_notices

Package = dict[str, Any]

GUEST_TARGET = "wasm32-wasip2"
NOTICE_FILE = re.compile(r"(licen[cs]e|copying|copyright|notice|unlicense)(?!.*\.(rs|py|sh|toml|json)$)", re.IGNORECASE)
NOT_LINKED = {"benches", "examples", "target", "testdata", "tests"}
RULE = "\n" + "=" * 100 + "\n"
HEADING = """Stagehost contains the following software of others. Each text stands once, under all that it applies to.

It also contains:
- Rust's standard library, whose notices are in THIRD-PARTY-RUST.html.
- In the built-in components, wasi-libc as Rust ships it: Apache-2.0 WITH LLVM-exception, Apache-2.0 or MIT,
  with parts from musl (MIT), cloudlibc and libpreopen (BSD-2-Clause), and dlmalloc (CC0-1.0).
- SQLite, which is in the public domain.
"""


def notices(target: str) -> str:
    users: dict[str, list[str]] = {}
    for package in linked(target):
        title = f"{package['name']} {package['version']} ({package['license'] or 'see its text'})"
        texts = own_texts(package)
        if not texts:
            title += f", by {', '.join(package['authors']) or 'its contributors'}; it ships no text of its own"
            texts = standard_texts(package)
        for text in sorted(texts):
            users.setdefault(text, []).append(title)
    return HEADING + "".join(RULE + "\n".join(titles) + f"\n\n{text}\n" for text, titles in users.items())


def linked(target: str) -> list[Package]:
    platforms = [f"--filter-platform={name}" for name in (target, GUEST_TARGET)]
    packages: list[Package] = json.loads(run("cargo", "metadata", "--locked", "--format-version=1", *platforms))[
        "packages"
    ]
    # As for the build script, a built-in is a guest that has grants.
    built_ins = [it["name"] for it in packages if not it["source"] and (folder(it) / "grants.toml").is_file()]
    used = crates_in(["stagehost"], target) | crates_in(built_ins, GUEST_TARGET)
    found = [it for it in packages if it["source"] and (it["name"], f"v{it['version']}") in used]
    return sorted(found, key=lambda it: (it["name"], it["version"]))


def crates_in(roots: list[str], target: str) -> set[tuple[str, ...]]:
    flags = ["--locked", "--edges=normal,no-proc-macro", "--prefix=none", f"--target={target}"]
    tree = run("cargo", "tree", *flags, *(f"--package={name}" for name in roots))
    return {tuple(line.split()[:2]) for line in tree.splitlines()}


def folder(package: Package) -> Path:
    return Path(package["manifest_path"]).parent


def own_texts(package: Package) -> set[str]:
    """Also those further down, which come with code that the crate has taken from elsewhere."""
    files = [folder(package) / package["license_file"]] if package["license_file"] else []
    for parent, folders, names in os.walk(folder(package)):
        folders[:] = [name for name in folders if name not in NOT_LINKED]
        is_a_folder_of_them = Path(parent).name.lower() == "licenses"
        files += [Path(parent, name) for name in names if is_a_folder_of_them or NOTICE_FILE.match(name)]
    # In place of a link, some packages have a file that holds only the link's path.
    return {text for text in map(read, files) if " " in text}


def standard_texts(package: Package) -> set[str]:
    names = set(re.findall(r"[\w.-]+", package["license"] or "")) - {"AND", "OR", "WITH"}
    known = rust_notices() / "licenses"
    texts = {name: read(known / f"{name}.txt") for name in names if (known / f"{name}.txt").is_file()}
    is_a_choice = " OR " in (package["license"] or "") and " AND " not in package["license"]
    if not texts or (len(texts) < len(names) and not is_a_choice):
        raise SystemExit(f"{package['name']} has no licence text, and {known} has none for {package['license']}.")
    return set(texts.values())


def read(file: Path) -> str:
    return file.read_text(encoding="utf-8", errors="replace").strip("\n").rstrip()
