// A part of the page that is loaded from the server. Only its latest request may fill it.

import { ApiError } from "./api.js";
import { announce, element, fill, redraw } from "./dom.js";
import { placeIn, returnTo } from "./place.js";

export class Pane {
  #node;
  #wanted = null;
  #shown = null;
  #request = null;
  #places = new Map();

  constructor(node) {
    this.#node = node;
  }

  /**
   * Show what `load(signal)` gives, unless the pane already shows `key`.
   * It returns to the reader's last place at `placeKey`. Resolves to whether this call filled it.
   */
  async show(key, load, placeKey = key) {
    if (key === this.#wanted) return false;
    // A reload keeps the place, even if it has changed the key.
    if (this.#wanted === null && this.#shown && !this.#node.ariaBusy) this.#shown = placeKey;
    this.#wanted = key;
    this.#request?.abort();
    const { signal } = (this.#request = new AbortController());
    this.#node.setAttribute("aria-busy", "true");
    let content;
    try {
      content = await load(signal);
    } catch (error) {
      if (!signal.aborted) content = this.#failure(error, key, load);
    }
    if (signal.aborted) return false;
    this.#places.set(this.#shown, placeIn(this.#node));
    redraw(this.#node, content);
    this.#node.removeAttribute("aria-busy");
    returnTo(this.#node, this.#places.get((this.#shown = placeKey)));
    return true;
  }

  /** Make the next `show` load again, whatever its key. */
  invalidate() {
    this.#wanted = null;
  }

  clear() {
    this.#request?.abort();
    this.#wanted = this.#shown = null;
    this.#places.clear();
    this.#node.removeAttribute("aria-busy");
    fill(this.#node);
  }

  #failure(error, key, load) {
    if (!(error instanceof ApiError)) reportError(error);
    const retry = () => {
      this.invalidate();
      this.show(key, load);
    };
    const title = error.status === 404 ? "Not found" : "This could not be loaded";
    return element(
      "div.state",
      { role: "alert" },
      element("h2", null, title),
      element("p", null, error.message),
      element("button", { onclick: retry, "data-key": "retry" }, "Try again"),
    );
  }
}

/** Why a view of the past may be empty. */
export const STORE_TIME =
  "“As of” goes by when things were stored. An imported chat was not stored yet at its own " +
  "dates, and appears from the time of its import.";

export function emptyState(title, ...advice) {
  announce(title);
  return element("div.state", null, element("h2", null, title), element("p", null, advice));
}
