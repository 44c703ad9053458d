// Against a real server: HARKBACK_URL is its address, and HARKBACK_TOKEN an administrator's token.

import assert from "node:assert/strict";
import { test } from "node:test";
import { ApiError, createClient } from "harkback-client";

const { HARKBACK_URL: url, HARKBACK_TOKEN: token } = process.env;
assert.ok(url && token, "These tests need a server. Run them with `pytest -m node`.");
const memory = createClient({ url: `${url}/`, token: `${token}\n` });

test("what is written is recalled, forgotten and erased", async () => {
  const text = "I am allergic to peanuts 北京 🥜";
  const said = await memory.messages.add({ session: "ann/trip", text, metadata: { n: [1] } });
  await memory.messages.add_many({ session: "ann/trip", messages: [{ text: "Leave at nine" }] });
  const { hits } = await memory.recall({ query: "peanuts", prefix: "ann", k: 1 });
  assert.deepEqual([hits[0]?.id, hits[0]?.text, hits[0]?.metadata], [said.id, text, { n: [1] }]);

  const lines = (await memory.export({ prefix: "ann" })).trimEnd().split("\n");
  assert.ok(lines.some((line) => JSON.parse(line).text === text));

  assert.equal((await memory.forget({ id: said.id })).records, 1);
  await assert.rejects(memory.get({ id: said.id }), { code: "not_found", status: 404 });
  const plan = await memory.plan_erase({ prefix: "ann" });
  assert.equal((await memory.erase({ token: plan.token })).records, 2);
});

test("a listing pages by itself, and only as far as it is read", async () => {
  const texts = Array.from({ length: 7 }, (_, n) => `message ${n}`);
  await memory.messages.add_many({ session: "bob", messages: texts.map((text) => ({ text })) });
  let requests = 0;
  const counted = createClient({ url, token, fetch: (...args) => (requests++, fetch(...args)) });

  const seen = [];
  for await (const { text } of counted.messages.list.all({ session: "bob", limit: 3, offset: 1 })) {
    seen.push(text);
  }
  assert.deepEqual([seen, requests], [texts.slice(1), 2]);

  const first = await counted.records.all({ prefix: "bob", limit: 1 }).next();
  assert.deepEqual([first.value?.text, requests], [texts.at(-1), 3]);
  assert.equal((await memory.messages.list({ session: "bob", limit: 3 })).next_offset, 3);
});

test("an administrator gives a user a token, and takes it back", async () => {
  const made = await memory.tokens.create({ name: "Cy", prefix: "cy" });
  const cy = createClient({ url, token: made.token });
  assert.equal((await cy.whoami()).prefix, "cy");
  await assert.rejects(cy.recall({ query: "x", prefix: "ann" }), { code: "forbidden" });
  await memory.tokens.revoke({ id: made.id });
  await assert.rejects(cy.whoami(), { code: "unauthorized" });
});

test("a refusal has the server's status, code and message", async () => {
  const error = await memory.recall({ query: "x", k: 0 }).catch((error: unknown) => error);
  assert.ok(error instanceof ApiError);
  assert.deepEqual([error.name, error.status, error.code], ["ApiError", 422, "invalid_input"]);
  assert.match(error.message, /^k is 0/);
  await assert.rejects(createClient({ url }).stats(), { code: "unauthorized" });
});
