#!/usr/bin/env python3
"""Builds a release archive and a Claude Desktop bundle for this machine's platform, each with a checksum."""

import argparse
import gzip
import hashlib
import io
import json
import stat
import sys
import tarfile
import zipfile
from pathlib import Path

from notices import notices
from toolchain import ROOT, host_target, run, rust_notices

# Contents by path.
Files = dict[str, bytes]

PROGRAM = "stagehost.exe" if sys.platform == "win32" else "stagehost"
COMPLETIONS = {
    "bash": "stagehost.bash",
    "elvish": "stagehost.elv",
    "fish": "stagehost.fish",
    "powershell": "stagehost.ps1",
    "zsh": "_stagehost",
}
# Every file has this time, so that the same files give the same bytes. A zip file can hold none that is earlier.
START_OF_1980 = 315_532_800


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, metavar="FILE", help="a build of this checkout, in place of a new one")
    parser.add_argument("-o", "--output", type=Path, metavar="DIR", default=ROOT / "dist", help="default: dist")
    parser.add_argument("--compression", type=int, choices=range(10), metavar="0-9", default=9, help="default: 9")
    options = parser.parse_args()

    binary = options.binary.absolute() if options.binary else build()
    version, target = version_of(binary), host_target()
    name, program = f"stagehost-{version}-{target}", binary.read_bytes()
    licences = {
        "LICENSE": (ROOT / "LICENSE").read_bytes(),
        "THIRD-PARTY.txt": notices(target).encode(),
        "THIRD-PARTY-RUST.html": (rust_notices() / "COPYRIGHT-library.html").read_bytes(),
    }
    archive = {PROGRAM: program, **licences, **manual(), **completions(binary)}
    bundle = {"manifest.json": manifest(version), f"server/{PROGRAM}": program, **licences}

    options.output.mkdir(parents=True, exist_ok=True)
    publish(options.output / f"{name}.tar.gz", as_tar(name, archive, options.compression))
    publish(options.output / f"{name}.mcpb", as_zip(bundle, options.compression))


def build() -> Path:
    printed = run(
        "cargo", "build", "--locked", "--release", "--package=stagehost", "--message-format=json-render-diagnostics"
    )
    messages = [json.loads(line) for line in printed.splitlines() if line.startswith("{")]
    return next(Path(message["executable"]) for message in messages if message.get("executable"))


def version_of(binary: Path) -> str:
    """The notices and the manual are the checkout's, so the binary has to be too."""
    packages = json.loads(run("cargo", "metadata", "--no-deps", "--format-version=1"))["packages"]
    version: str = next(package["version"] for package in packages if package["name"] == "stagehost")
    if run(binary, "--version").strip() != f"stagehost {version}":
        raise SystemExit(f"{binary} is not stagehost {version}. Give a build of this checkout, or leave out --binary.")
    return version


def manual() -> Files:
    files = [*ROOT.glob("*.md"), *(file for file in (ROOT / "docs").rglob("[!.]*") if file.is_file())]
    return {file.relative_to(ROOT).as_posix(): file.read_bytes() for file in sorted(files)}


def completions(binary: Path) -> Files:
    return {f"completions/{file}": run(binary, "completions", shell).encode() for shell, file in COMPLETIONS.items()}


def manifest(version: str) -> bytes:
    """manifest.json lacks what depends on the version and the platform."""
    described = json.loads((ROOT / "packaging/manifest.json").read_bytes())
    described |= {"version": version, "compatibility": {"platforms": [sys.platform]}}
    described["server"]["entry_point"] = f"server/{PROGRAM}"
    described["server"]["mcp_config"]["command"] = "${__dirname}/server/" + PROGRAM
    return f"{json.dumps(described, indent=2)}\n".encode()


def mode_of(path: str) -> int:
    return 0o755 if Path(path).name == PROGRAM else 0o644


def as_tar(folder: str, files: Files, compression: int) -> bytes:
    packed = io.BytesIO()
    with gzip.GzipFile(None, "wb", compression, packed, mtime=0) as out, tarfile.open(fileobj=out, mode="w") as tar:
        for path, content in files.items():
            entry = tarfile.TarInfo(f"{folder}/{path}")
            entry.size, entry.mode, entry.mtime = len(content), mode_of(path), START_OF_1980
            tar.addfile(entry, io.BytesIO(content))
    return packed.getvalue()


def as_zip(files: Files, compression: int) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as out:
        for path, content in files.items():
            entry = zipfile.ZipInfo(path)
            entry.external_attr = (stat.S_IFREG | mode_of(path)) << 16
            out.writestr(entry, content, zipfile.ZIP_DEFLATED if compression else zipfile.ZIP_STORED, compression)
    return packed.getvalue()


def publish(file: Path, content: bytes) -> None:
    file.write_bytes(content)
    checksum = f"{hashlib.sha256(content).hexdigest()}  {file.name}\n"
    file.with_name(f"{file.name}.sha256").write_bytes(checksum.encode())
    print(file)


if __name__ == "__main__":
    try:
        main()
    except OSError as error:
        sys.exit(str(error))
