// Only compiled, never run. Compiling fails if a line that expects an error has none.

import type { ApiError, Client, Schemas } from "harkback-client";

export async function rightCalls(memory: Client) {
  await memory.stats();
  await memory.messages.add_many({ session: "a", messages: [{ text: "No default is needed" }] });
  const { hits } = await memory.recall({ query: "x", ranking: { dates: false } });
  const hit: Schemas["Hit"] = hits[0]!;
  hit.confidence satisfies number;
  hit.outdated satisfies boolean;
  hit.explanation satisfies Schemas["Explanation"] | null;
  (await memory.export()) satisfies string;
  for await (const session of memory.sessions.list.all()) session.name satisfies string;
}

export async function wrongCalls(memory: Client, error: ApiError) {
  // @ts-expect-error: the request is missing
  await memory.recall();
  // @ts-expect-error: the query is missing
  await memory.recall({ k: 3 });
  // @ts-expect-error: a misspelt argument
  await memory.recall({ query: "x", prefx: "ann" });
  // @ts-expect-error: a string for a number
  await memory.recall({ query: "x", k: "3" });
  // @ts-expect-error: no such mode
  await memory.recall({ query: "x", mode: "fuzzy" });
  // @ts-expect-error: it takes no argument
  await memory.whoami({ prefix: "ann" });
  // @ts-expect-error: no such operation
  await memory.messages.shout({ session: "a" });
  // @ts-expect-error: no such field
  (await memory.recall({ query: "x" })).results;
  // @ts-expect-error: a title may be null
  (await memory.get({ id: "a" })).title.length;
  // @ts-expect-error: not a listing
  memory.recall.all({ query: "x" });
  // @ts-expect-error: the session is missing
  memory.messages.list.all();
  // @ts-expect-error: no such code
  error.code === "missing";
}
