/** A stand-in for a language model, on loopback. */

import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import type { TestContext } from "node:test";

import { z } from "zod";

const Chat = z.object({ messages: z.array(z.object({ content: z.string() })) });

/** Answers each question with what `judge` says of its text. Gives the variables that point at it. */
export async function startModel(test: TestContext, judge: (question: string) => boolean) {
  const server = createServer((request, response) => {
    void json(request).then((body) => {
      const { messages } = Chat.parse(body);
      const content = String(judge(messages.map((message) => message.content).join("\n")));
      response.setHeader("content-type", "application/json");
      response.end(JSON.stringify({ choices: [{ message: { role: "assistant", content } }] }));
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  test.after(() => {
    server.close().closeAllConnections();
  });
  const { port } = server.address() as AddressInfo;
  return { OPENROUTER_BASE_URL: `http://127.0.0.1:${String(port)}`, OPENROUTER_API_KEY: "stand-in" };
}
