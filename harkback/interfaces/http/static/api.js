// Calls to /v1, and the token that they carry.

const TOKEN = "harkback.token";
const RATE_LIMIT_RETRIES = 5;

export class ApiError extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

// A typed token lasts as long as its tab. The token of `harkback ui` expires with its server, so it
// is safe to share between tabs, which lets links open in new ones.
export const token = {
  get: () => sessionStorage.getItem(TOKEN) ?? localStorage.getItem(TOKEN),
  wasTyped: () => sessionStorage.getItem(TOKEN) !== null,
  keepTyped: (secret) => sessionStorage.setItem(TOKEN, secret),
  keepLaunched(secret) {
    sessionStorage.removeItem(TOKEN);
    localStorage.setItem(TOKEN, secret);
  },
  drop: () => (token.wasTyped() ? sessionStorage : localStorage).removeItem(TOKEN),
};

/** Call an operation. If the token is no longer valid, fire "unauthorized" on the window. */
export async function call(operation, fields, signal) {
  const secret = token.get();
  try {
    return await callWith(secret, operation, fields, signal);
  } catch (error) {
    if (error.status === 401 && secret === token.get()) dispatchEvent(new Event("unauthorized"));
    throw error;
  }
}

export async function callWith(secret, operation, fields, signal) {
  const headers = { "Content-Type": "application/json" };
  if (secret) headers.Authorization = `Bearer ${secret}`;
  const request = { method: "POST", headers, body: JSON.stringify(fields), signal };
  for (let retries = 0; ; retries++) {
    const [response, body] = await send(`v1/${operation}`, request);
    if (response.ok) return JSON.parse(body, keepDigits);
    // A rate-limited request was not carried out, so even a write is safe to retry.
    if (response.status !== 429 || retries === RATE_LIMIT_RETRIES) throw apiError(response, body);
    const seconds = Number(response.headers.get("Retry-After")) || 1;
    await new Promise((resolve) => setTimeout(resolve, seconds * 1000));
  }
}

async function send(path, request) {
  try {
    const response = await fetch(path, request);
    return [response, await response.text()];
  } catch (error) {
    if (request.signal?.aborted) throw error;
    throw new ApiError(0, "The server does not answer. Check that it is still running.");
  }
}

function apiError(response, body) {
  const isJson = response.headers.get("Content-Type")?.startsWith("application/json");
  const message = isJson && JSON.parse(body).error?.message; // A proxy has its own error pages.
  return new ApiError(response.status, message || `The server answered ${response.status}.`);
}

/** A JSON reviver that keeps large integers exact. Metadata often holds 64-bit ids. */
function keepDigits(_, value, context) {
  const isRounded = Number.isInteger(value) && !Number.isSafeInteger(value);
  return isRounded && context?.source ? JSON.rawJSON(context.source) : value;
}
