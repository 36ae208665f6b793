// What the admin API answers, as far as the inspector reads it.

export {};

declare global {
  /** JSON whose shape a tool or a replica has chosen. */
  type Json = any;

  interface Environment {
    name: string;
    kind: "environment" | "snapshot";
    services: string[];
    live: Record<string, { url: string }>;
    seq: number;
    isFrozen: boolean;
    isIsolated: boolean;
    origin: string | null;
    clock: { seed: number } | null;
    faults?: { rules: Json[] };
  }

  interface Effect {
    kind: string;
    request: Json;
    answer?: Json;
  }

  interface Entry {
    seq: number;
    at: number;
    actor: string;
    tool: string;
    status: string;
    origin: string;
    continues?: number;
    run?: string;
    slice?: string;
    connection?: Json;
    arguments?: Json;
    result?: Json;
    events?: { type: string; payload: Json }[];
    effects?: Effect[];
  }

  interface LogPage {
    entries: Entry[];
    head: number;
    next: number;
    hasMore: boolean;
  }

  interface Change {
    kind: string;
    owner?: string;
    key: string;
    before: Json;
    after: Json;
  }

  interface Difference {
    summary: { inserted: number; deleted: number; updated: number };
    gitObjects: { added: number; removed: number };
    changes: Change[];
    isPartial?: boolean;
  }

  interface Opening {
    slice: string;
    state: string;
    role?: string;
    reason?: string;
    seq?: number;
    claimedBy?: string;
    deadline?: string;
  }

  interface Run {
    sessionId: string;
    process: string;
    status: string;
    open: string[];
    startedAt: string;
    facts: Record<string, Json>;
    openings: Opening[];
    events: { type: string; source: string; timestamp: string }[];
  }

  interface GraphNode {
    id: string;
    kind: string;
    name: string;
    role?: string;
    jobs?: string[];
  }

  interface Progress {
    slice: string;
    description: string;
    isDone: boolean;
    doneBy: string[];
    barred: string[];
    lacks: string[];
  }

  interface Graph {
    nodes: GraphNode[];
    edges: { from: string; to: string; kind: string }[];
    progress: Progress[];
  }

  /** A slice as one run has it. */
  interface Step {
    node: GraphNode;
    state: string;
    /** Who it waits for, or why it is not open. */
    note: string;
    description: string;
    refusals: Entry[];
  }

  interface Item {
    id?: string;
    title?: string;
    state?: "open" | "done" | "failed" | "dropped" | null;
    status?: string;
    author?: string;
    assignees?: string[];
    labels?: string[];
    body?: string;
    time?: string;
    source?: string;
    target?: string;
    commit?: string;
    path?: string;
    oldPath?: string;
    line?: string;
    patch?: string;
  }

  interface View {
    items: Item[];
    next: string | null;
    sections: string[];
    remarks: Item[];
    builds: Item[];
    files: Item[];
    cut: boolean;
  }

  interface Connector {
    name: string;
    origin: string;
    kind: string;
    digest: string | null;
    server: string | null;
    grants: Json;
    tools: string[];
  }

  /** Where the page is. */
  interface Route {
    env: string;
    view: string;
    id: string;
    query: Record<string, string>;
  }

  /** What a view is given. `signal` fires when the page moves on. */
  interface Context {
    route: Route;
    signal: AbortSignal;
    environment: Environment;
    /** Set by a view that can follow a change of `seq` by itself. */
    onSelect?: (seq: string) => void;
  }

  type Child = Node | string | number | null | undefined | false | Child[];
}
