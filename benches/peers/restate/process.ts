// The benchmarks' process on Restate: `node process.ts PORT`.

import { createServer } from "node:http2";
import { type Context, TerminalError, createEndpointHandler, service } from "@restatedev/restate-sdk";

const MOST_AMOUNT = 500;

interface Refund {
  order: string;
  amount: number;
  steps: number;
}

function add(amount: number, step: number): number {
  if (amount >= MOST_AMOUNT) throw new TerminalError("The amount is too large.");
  return amount + step;
}

async function run(context: Context, { order, amount, steps }: Refund): Promise<{ order: string; total: number }> {
  let total = amount;
  for (let step = 1; step <= steps; step++) {
    total = await context.run(`step-${String(step)}`, () => add(amount, step));
  }
  return { order, total };
}

// A service, and not a workflow, which does more for each run.
const services = [service({ name: "refund", handlers: { run } })];
createServer(createEndpointHandler({ services })).listen(Number(process.argv[2]), "127.0.0.1");
