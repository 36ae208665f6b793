// What jco builds: the `tools` interface of wit/deps/stagehost. Only this file needs a host, so tests load the rest.

import * as calls from "stagehost:component/calls@1.0.0";
import * as context from "stagehost:component/context@1.0.0";
import * as files from "stagehost:component/files@1.0.0";
import * as http from "stagehost:component/http@1.0.0";
import * as log from "stagehost:component/log@1.0.0";
import * as store from "stagehost:component/store@1.0.0";
import * as environment from "wasi:cli/environment@0.2.0";

import { connect } from "./stagehost/host.js";
import { call, listing } from "./stagehost/registry.js";
import "./tools.js";

// "job" makes the tools callable only from slices, and lets them use `callTool`.
const KIND = "connector";

connect({ calls, context, environment, files, http, log, store });

// The engine's own is left out of the build, and would crash with no explanation.
globalThis.fetch = () => Promise.reject(new Error("There is no fetch here. Use http.send from stagehost/index.js."));

export const tools = { list: () => listing(KIND), call };
