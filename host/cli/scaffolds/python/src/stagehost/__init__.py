"""Write Stagehost tools as plain functions, and reach the host from them."""

from . import files, http, store
from .errors import ToolError
from .host import call_tool, context, variable
from .registry import tool

__all__ = ["ToolError", "call_tool", "context", "files", "http", "store", "tool", "variable"]
