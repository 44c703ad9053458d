/** Send a request, within a deadline, and repeat it only if that is safe. */

import type { CallOptions, Route } from "./calls.js";
import { ApiError, ConnectionError, TimeoutError } from "./errors.js";

export interface ClientOptions {
  /** The server's address, such as `https://memory.example.com`. */
  url: string | URL;
  /** A bearer token. Only a local server whose store has never had one needs none. */
  token?: string | undefined;
  /** The time allowed for a call and its retries. The default is 90,000. */
  timeoutMs?: number | undefined;
  /** How many times to repeat a call that is safe to repeat. The default is 2. */
  retries?: number | undefined;
  /** A replacement for the global `fetch`. */
  fetch?: typeof fetch | undefined;
}

// Longer than the minute that a write can wait for the store, so that the server's answer arrives.
const TIMEOUT_MS = 90_000;
const LONGEST_TIMER_MS = 2 ** 31 - 1;
const FIRST_PAUSE_MS = 250;
const LONGEST_PAUSE_MS = 8_000;

export class Transport {
  readonly #base: string;
  readonly #headers: Record<string, string> = { "Content-Type": "application/json" };
  readonly #timeoutMs: number;
  readonly #retries: number;
  readonly #fetch: typeof fetch;

  constructor({ url, token, timeoutMs = TIMEOUT_MS, retries = 2, ...options }: ClientOptions) {
    this.#base = baseUrl(url);
    this.#timeoutMs = wholeNumber(timeoutMs, "timeoutMs", 1);
    this.#retries = wholeNumber(retries, "retries", 0);
    // Browsers refuse a `fetch` that is called as another object's method.
    this.#fetch = (...args) => (options.fetch ?? fetch)(...args);
    if (token !== undefined) {
      // Checked here, because the error that `fetch` has for a bad header quotes it.
      if (typeof token !== "string" || !/^[!-~]+$/.test(token.trim())) {
        throw new TypeError("token is empty or malformed. `harkback token create` prints one.");
      }
      this.#headers["Authorization"] = `Bearer ${token.trim()}`;
    }
  }

  async call(route: Route, request: object = {}, options: CallOptions = {}): Promise<unknown> {
    const body = encode(request, route.filters);
    const timeoutMs = wholeNumber(options.timeoutMs ?? this.#timeoutMs, "timeoutMs", 1);
    const deadline = performance.now() + timeoutMs;
    const timer = new AbortController();
    const timeout = setTimeout(() => {
      timer.abort(new TimeoutError(this.#noAnswer(route, ` within ${timeoutMs} ms`)));
    }, timeoutMs);
    const signal = options.signal ? AbortSignal.any([options.signal, timer.signal]) : timer.signal;
    try {
      for (let attempt = 0; ; attempt++) {
        try {
          return await this.#send(route, body, signal);
        } catch (error) {
          signal.throwIfAborted();
          const pause = pauseAfter(error, attempt);
          const canWait = attempt < this.#retries && performance.now() + pause < deadline;
          if (!canWait || !isWorthRepeating(route, error)) throw error;
          await sleep(pause, signal);
        }
      }
    } finally {
      clearTimeout(timeout);
    }
  }

  async #send(route: Route, body: string, signal: AbortSignal): Promise<unknown> {
    let response: Response, text: string;
    try {
      response = await this.#fetch(`${this.#base}/v1/${route.name}`, {
        method: "POST",
        headers: this.#headers,
        body,
        signal,
        redirect: "manual", // Following one could take stored text to another site.
      });
      text = await response.text();
    } catch (cause) {
      throw new ConnectionError(this.#noAnswer(route, ""), { cause });
    }
    const { status, ok, headers } = response;
    if (ok && !route.json && headers.get("Content-Type") === "application/x-ndjson") return text;
    const parsed = parse(text);
    if (ok && route.json && parsed !== undefined) return parsed;
    const retryAfter = headers.get("Retry-After") ?? "";
    const retryAfterMs = /^\d+$/.test(retryAfter) ? Number(retryAfter) * 1000 : undefined;
    const { code, message } = parsed?.error ?? {};
    if (typeof code === "string" && typeof message === "string") {
      throw new ApiError(message, status, code as ApiError["code"], retryAfterMs);
    }
    const what = `${this.#base} answered with status ${status}, and not as Harkback does.`;
    const remedy = "Check the URL, and any proxy.";
    throw new ApiError(`${what} ${remedy}`, status, "unexpected_response", retryAfterMs);
  }

  #noAnswer(route: Route, when: string): string {
    const doubt = route.readOnly ? "" : " The change may or may not have been made.";
    return `${this.#base} did not answer ${route.name}${when}. Check that it is running.${doubt}`;
  }
}

function isWorthRepeating(route: Route, error: unknown): boolean {
  if (!(error instanceof ApiError)) return route.readOnly;
  // The server gives these two before it starts on a request.
  if (error.code === "rate_limited" || error.code === "timeout") return true;
  return route.readOnly && [408, 429, 502, 503, 504].includes(error.status);
}

/** Back off exponentially, with jitter, and for at least as long as the server asked. */
function pauseAfter(error: unknown, attempt: number): number {
  const asked = error instanceof ApiError ? (error.retryAfterMs ?? 0) : 0;
  const backoff = Math.min(FIRST_PAUSE_MS * 2 ** attempt, LONGEST_PAUSE_MS);
  return asked + (backoff * (1 + Math.random())) / 2;
}

function sleep(ms: number, signal: AbortSignal): Promise<void> {
  return new Promise((resolve, reject) => {
    const stop = () => {
      clearTimeout(timeout);
      reject(signal.reason);
    };
    const timeout = setTimeout(() => {
      signal.removeEventListener("abort", stop);
      resolve();
    }, ms);
    signal.addEventListener("abort", stop, { once: true });
  });
}

function baseUrl(given: string | URL): string {
  const url = URL.canParse(given) ? new URL(given) : undefined;
  if (!url || !/^https?:$/.test(url.protocol) || url.href !== url.origin + url.pathname) {
    throw new TypeError("url must be like https://memory.example.com, with no password or query.");
  }
  return url.href.replace(/\/+$/, "");
}

function wholeNumber(value: number, name: string, lowest: number): number {
  if (Number.isInteger(value) && lowest <= value && value <= LONGEST_TIMER_MS) return value;
  throw new TypeError(`${name} must be a whole number from ${lowest} to ${LONGEST_TIMER_MS}.`);
}

/** Encode a request, refusing the values that JSON would silently change to widen a filter. */
function encode(request: object, filters: string[] = []): string {
  for (const filter of filters) {
    JSON.stringify((request as Record<string, unknown>)[filter] ?? null, (key, value) => {
      if (value !== undefined) return value;
      throw new TypeError(`"${key}" in ${filter} is undefined. Give it a value, or leave it out.`);
    });
  }
  return JSON.stringify(request, (key, value) => {
    const isLossy = typeof value === "number" ? !Number.isFinite(value) : isCollection(value);
    if (!isLossy) return value;
    throw new TypeError(`"${key}" is ${value}, which JSON cannot hold. Give a plain value.`);
  });
}

function isCollection(value: unknown): boolean {
  return value instanceof Map || value instanceof Set;
}

function parse(text: string): { error?: { code?: unknown; message?: unknown } } | undefined {
  try {
    return JSON.parse(text);
  } catch {
    return undefined; // The caller reports it, with the status.
  }
}
