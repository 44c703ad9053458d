// Against a stand-in server on loopback, which fails as the test chooses.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { test, type TestContext } from "node:test";
import { inspect } from "node:util";
import { ConnectionError, createClient, TimeoutError } from "harkback-client";

type Answer = (response: ServerResponse) => void;

const succeed: Answer = (response) => response.end("{}");
const hangUp: Answer = (response) => response.destroy();
const cutOff: Answer = (response) => response.write("{", () => response.destroy());
const stall: Answer = (response) => response.write("{");
const proxy = (status: number, headers = {}): Answer => {
  return (response) => response.writeHead(status, headers).end("<html>");
};
const refuse = (status: number, code: string, wait = "0"): Answer => {
  const body = JSON.stringify({ error: { code, message: "Refused." } });
  return (response) => response.writeHead(status, { "Retry-After": wait }).end(body);
};

/** Give the answers in turn, and then succeed. */
async function serving(t: TestContext, ...answers: Answer[]) {
  const paths: unknown[] = [];
  const server = createServer((request, response) => {
    const answer = answers[paths.push(request.url) - 1] ?? succeed;
    request.resume().on("end", () => answer(response));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/memory`;
  return { client: createClient({ url }), paths, url };
}

const uncertain = { hangUp, cutOff, busy: refuse(503, "unavailable"), gateway: proxy(504) };
for (const [name, answer] of Object.entries(uncertain)) {
  test(`after ${name}, a read is repeated and a write is not`, async (t) => {
    const { client, paths } = await serving(t, answer, answer);
    await assert.rejects(client.remember({ text: "once" }));
    await client.plan_erase({ prefix: "ann" });
    assert.deepEqual(paths, ["remember", "plan_erase", "plan_erase"].map((p) => `/memory/v1/${p}`));
  });
}

test("a write that the server never started on is repeated", async (t) => {
  const { client, paths } = await serving(t, refuse(429, "rate_limited"), refuse(408, "timeout"));
  await client.remember({ text: "once" });
  assert.equal(paths.length, 3);
});

test("retries end, and a lasting refusal gets none", async (t) => {
  const { client, paths } = await serving(t, hangUp, hangUp, hangUp, refuse(500, "server_error"));
  await assert.rejects(client.stats(), ConnectionError);
  assert.equal(paths.length, 3);
  await assert.rejects(client.stats(), { code: "server_error" });
  assert.equal(paths.length, 4);
});

test("a wait that would pass the deadline is not begun", async (t) => {
  const { client } = await serving(t, refuse(429, "rate_limited", "3600"));
  await assert.rejects(client.stats(), { code: "rate_limited", retryAfterMs: 3_600_000 });
});

test("the time allowed covers the body, and the error says what is in doubt", async (t) => {
  const { client, url } = await serving(t, stall, stall);
  await assert.rejects(client.stats({}, { timeoutMs: 50 }), TimeoutError);
  const hasty = createClient({ url, timeoutMs: 50 });
  await assert.rejects(hasty.remember({ text: "x" }), /within 50 ms.*may or may not/);
});

test("a signal cancels a request, or the pause before the next", async (t) => {
  for (const answer of [stall, refuse(503, "unavailable", "60")]) {
    const { client } = await serving(t, answer);
    const signal = AbortSignal.timeout(100);
    await assert.rejects(client.stats({}, { signal }), (error) => error === signal.reason);
  }
});

test("another site's page is an error, and a redirect is not followed", async (t) => {
  const moved = proxy(307, { Location: "/elsewhere" });
  const { client, paths } = await serving(t, proxy(200), proxy(200), moved);
  for (const call of [client.stats, client.export, client.stats]) {
    await assert.rejects(call(), { code: "unexpected_response" });
  }
  assert.equal(paths.length, 3);
});

test("a value that JSON would change is refused before anything is sent", async (t) => {
  const { client, paths } = await serving(t);
  const where = { $and: [{ owner: undefined }] };
  await assert.rejects(client.forget({ prefix: "ann", where }), /"owner" in where/);
  await assert.rejects(client.forget({ metadata: { owner: undefined } }), /"owner" in metadata/);
  await assert.rejects(client.forget({ metadata: { price: NaN } }), /"price" is NaN/);
  await assert.rejects(client.forget({ metadata: { ids: new Set([1]) } }), TypeError);
  assert.deepEqual(paths, []);
  await client.remember({ text: "Not a filter", metadata: { owner: undefined } });
});

test("bad settings are refused, and no secret is ever shown", async (t) => {
  const { url } = await serving(t);
  const urls = ["", "memory.test:80", url.replace("//", "//ann:secret@"), `${url}?token=secret`];
  const bad = [{ token: "" }, { token: "a\nsecret" }, { timeoutMs: 0 }, { retries: -1 }];
  for (const options of [...bad, ...urls.map((url) => ({ url }))]) {
    assert.throws(
      () => createClient({ url, ...options }),
      (error) => error instanceof TypeError && !error.message.includes("secret"),
    );
  }
  const client = createClient({ url, token: "secret" });
  assert.doesNotMatch(inspect(client, { depth: null, showHidden: true }), /secret/);
});
