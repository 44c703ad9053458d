import type { ErrorCode } from "./generated/client.js";

/** The base of the errors that a failed call rejects with. */
export class HarkbackError extends Error {
  override name = "HarkbackError";
}

/** The server, or a proxy in front of it, answered with something other than a result. */
export class ApiError extends HarkbackError {
  override name = "ApiError";

  constructor(
    message: string,
    readonly status: number,
    /** `unexpected_response` means that the answer did not come from Harkback. */
    readonly code: ErrorCode | "unexpected_response",
    /** How long the server asked the client to wait, if it did. */
    readonly retryAfterMs?: number,
  ) {
    super(message);
  }
}

/** No complete answer came. A write may or may not have been saved. */
export class ConnectionError extends HarkbackError {
  override name = "ConnectionError";
}

/** No complete answer came in the time allowed. A write may or may not have been saved. */
export class TimeoutError extends ConnectionError {
  override name = "TimeoutError";
}
