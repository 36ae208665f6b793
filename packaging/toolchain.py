"""Runs programs in the repository, where rustup chooses its toolchain."""

import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def run(*command: "str | Path") -> str:
    """Gives what it prints, and ends the script if it fails."""
    # A release has its guests built from the source.
    variables = {name: value for name, value in os.environ.items() if name != "STAGEHOST_PREBUILT_GUESTS"}
    try:
        done = subprocess.run(command, cwd=ROOT, env=variables, stdout=subprocess.PIPE, encoding="utf-8", check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        raise SystemExit(f"{command[0]} failed: {error}") from error
    return done.stdout


def host_target() -> str:
    return run("rustc", "--print", "host-tuple").strip()


def rust_notices() -> Path:
    return Path(run("rustc", "--print", "sysroot").strip(), "share/doc/rust")
