// Calls to the server. Each has a timeout, can be cancelled, and fails with a message for the user.
import { _, language } from "./i18n.js";

const TIMEOUT_SECONDS = 120;

/** A failure whose message can be shown. `status` is the HTTP status, or 0 if there was none. */
export class Problem extends Error {
  constructor(message, status = 0) {
    super(message);
    this.status = status;
  }
}

/** Send this key with every later call of this tab. Return false if no header could hold it. */
export function setKey(key) {
  const isValid = /^[ -~]+$/.test(key);
  if (isValid) sessionStorage.setItem("key", key);
  return isValid;
}

/**
 * Call a route, and return its JSON, or null if the response is empty.
 *
 * Options: `json` or `body` (either makes it a POST), `method`, `query` (an array repeats its name,
 * and null is left out), `headers`, `keepalive`, a `signal` that cancels it, and `timeout`, the
 * seconds that the server may stay silent.
 */
export async function call(path, options) {
  const text = await (await download(path, options)).text();
  options?.signal?.throwIfAborted(); // a later call has taken over, so this answer is stale
  return text ? JSON.parse(text) : null;
}

/** Call a route, and return its response as a Blob. */
export async function download(path, options) {
  const chunks = [];
  for await (const chunk of receive(path, options)) chunks.push(chunk);
  return new Blob(chunks, { type: "application/octet-stream" });
}

/** Call a route that streams JSON lines, and yield each. A line with an `error` is thrown. */
export async function* stream(path, options) {
  const decoder = new TextDecoder();
  let rest = "";
  for await (const chunk of receive(path, options)) {
    const lines = decoder.decode(chunk, { stream: true }).split("\n");
    lines[0] = rest + lines[0];
    rest = lines.pop();
    for (const event of lines.map((line) => JSON.parse(line))) {
      if (event.error) throw new Problem(event.error.message);
      yield event;
    }
  }
}

/** Yield the bytes of a successful response as they arrive. */
async function* receive(path, { signal, timeout = TIMEOUT_SECONDS, ...request } = {}) {
  signal?.throwIfAborted();
  const connection = new AbortController();
  const close = () => connection.abort();
  let timer;
  const restartTimer = () => {
    clearTimeout(timer);
    timer = setTimeout(close, 1000 * timeout);
  };
  signal?.addEventListener("abort", close);
  try {
    restartTimer();
    const response = await send(path, request, connection.signal);
    if (!response.ok) throw await problemOf(response);
    const reader = response.body?.getReader();
    for (let read = await reader?.read(); read && !read.done; read = await reader.read()) {
      restartTimer();
      yield read.value;
    }
  } catch (error) {
    signal?.throwIfAborted();
    if (error instanceof Problem) throw error;
    throw new Problem(
      connection.signal.aborted
        ? _("The server has not answered for {seconds} seconds. Try again, or restart it.", { seconds: timeout })
        : _("The server cannot be reached. Check that it is still running."),
    );
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener("abort", close);
  }
}

function send(path, { json, body, method, query = {}, headers, keepalive }, signal) {
  const pairs = Object.entries(query).flatMap(([name, values]) => [values ?? []].flat().map((each) => [name, each]));
  const key = sessionStorage.getItem("key");
  return fetch(pairs.length ? `${path}?${new URLSearchParams(pairs)}` : path, {
    method: method ?? (json || body ? "POST" : "GET"),
    body: json ? JSON.stringify(json) : body,
    headers: {
      "Zhaiyao-Page": language,
      ...(key && { Authorization: `Bearer ${key}` }),
      ...(json && { "Content-Type": "application/json" }),
      ...headers,
    },
    keepalive,
    signal,
  });
}

async function problemOf(response) {
  const { status } = response;
  const answer = await response.json().catch(() => null); // a proxy's error is not JSON
  return new Problem(answer?.error?.message ?? _("The server answered with error {status}.", { status }), status);
}
