// Write Stagehost tools as plain functions, and reach the host from them.

export { ToolError } from "./errors.js";
export { callTool, context, files, http, log, store, variable } from "./host.js";
export { tool } from "./registry.js";
