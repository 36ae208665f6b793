"""Builds my-connector.wasm, with the tools of requirements.txt installed in .venv."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
VENV = HERE / ".venv"
PROGRAMS = VENV / ("Scripts" if os.name == "nt" else "bin")


def run(*command: str | Path) -> None:
    # componentize-py finds installed packages through VIRTUAL_ENV.
    status = subprocess.call(command, cwd=HERE, env={**os.environ, "VIRTUAL_ENV": str(VENV)})
    if status != 0:
        sys.exit(status)


def main() -> None:
    if not shutil.which("pip", path=PROGRAMS):
        run(sys.executable, "-m", "venv", VENV)
    run(PROGRAMS / "python", "-m", "pip", "install", "--quiet", "--requirement", "requirements.txt")
    # The world `job` has every import. KIND in src/component.py decides who may call the tools.
    componentize = (PROGRAMS / "componentize-py", "--wit-path", "wit", "--world", "job")
    shutil.rmtree(HERE / "bindings", ignore_errors=True)
    run(*componentize, "bindings", "bindings")
    run(*componentize, "componentize", "component", "--python-path", "src", "--output=my-connector.wasm")


if __name__ == "__main__":
    main()
