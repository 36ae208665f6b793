"""What componentize-py builds: the `tools` interface of wit/stagehost.wit."""

import logging

from componentize_py_types import Err
from wit_world import exports
from wit_world.imports import log

import tools  # noqa: F401 (importing it registers the tools)
from stagehost import ToolError, registry

# "job" makes the tools callable only from slices, and lets them use `stagehost.call_tool`.
KIND = "connector"


class Tools(exports.Tools):
    def list(self) -> str:
        return registry.listing(KIND)

    def call(self, name: str, arguments: str) -> str:
        try:
            return registry.call(name, arguments)
        except ToolError as error:
            raise Err(error.to_json()) from None


class HostLog(logging.Handler):
    """Hands the `logging` module's messages to the operator."""

    def emit(self, record: logging.LogRecord) -> None:
        levels = {logging.ERROR: "error", logging.WARNING: "warn", logging.INFO: "info"}
        log.write(
            next((name for floor, name in levels.items() if record.levelno >= floor), "debug"), self.format(record)
        )


# Last, because there is no host to write to while the modules above are loaded into the build.
logging.basicConfig(level=logging.INFO, format="%(message)s", handlers=[HostLog()])
