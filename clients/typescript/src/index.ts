import type { CallOptions, Route } from "./calls.js";
import { type Client, ROUTES } from "./generated/client.js";
import { type ClientOptions, Transport } from "./transport.js";

export type { CallOptions } from "./calls.js";
export { ApiError, ConnectionError, HarkbackError, TimeoutError } from "./errors.js";
export type { Client, ErrorCode, Schemas } from "./generated/client.js";
export type { ClientOptions } from "./transport.js";

type Members = Record<string, unknown>;
type Page = Record<string, unknown[]> & { next_offset: number | null };

/** Return a client with a method for each route: `/v1/messages/add` is `client.messages.add`. */
export function createClient(options: ClientOptions): Client {
  const transport = new Transport(options);
  const client: Members = {};
  for (const route of ROUTES) {
    const path = route.name.split("/");
    const name = path.pop()!;
    const group = path.reduce((parent, key) => (parent[key] ??= {}) as Members, client);
    group[name] = method(transport, route);
  }
  return client as unknown as Client;
}

function method(transport: Transport, route: Route): unknown {
  const call = (request?: object, options?: CallOptions) => transport.call(route, request, options);
  const { items } = route;
  if (items === undefined) return call;

  async function* all(request: object = {}, options?: CallOptions) {
    let page = (await call(request, options)) as Page;
    yield* page[items!]!;
    while (page.next_offset !== null) {
      page = (await call({ ...request, offset: page.next_offset }, options)) as Page;
      yield* page[items!]!;
    }
  }
  return Object.assign(call, { all });
}
