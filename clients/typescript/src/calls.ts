/** The shapes of the client's methods. */

export interface CallOptions {
  /** The time allowed for this call and its retries, in place of the client's. */
  timeoutMs?: number | undefined;
  /** Cancels the call, which then rejects with the signal's reason. */
  signal?: AbortSignal | undefined;
}

/** A request can be left out if none of its fields is required. */
type Arguments<Request> = {} extends Request
  ? [request?: Request, options?: CallOptions]
  : [request: Request, options?: CallOptions];

export type Call<Request, Result> = (...args: Arguments<Request>) => Promise<Result>;

/** An operation that returns a page. */
export interface Listing<Request, Page, Items extends keyof Page> extends Call<Request, Page> {
  /** Yield every item from `offset` on, fetching `limit` at a time as they are needed. */
  all(
    ...args: Arguments<Omit<Request, "last" | "around">>
  ): AsyncGenerator<Page[Items] extends (infer Item)[] ? Item : never, void>;
}

export interface Route {
  /** The path under /v1. */
  name: string;
  readOnly: boolean;
  /** Whether the response is JSON, and not text. */
  json: boolean;
  /** For a listing, the field that has its page's items. */
  items?: string;
  /** The request's fields that hold conditions on metadata. */
  filters?: string[];
}
