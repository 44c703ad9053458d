// The session tree. It loads one level and one page at a time, and has an ARIA tree's keys.

import { call } from "./api.js";
import { arrange, element, withKey } from "./dom.js";
import { count, number, sessionLabel } from "./format.js";
import { currentRoute, go, linkTo } from "./route.js";

const PAGE = 100;
const LARGEST_PAGE = 1000;
const TOP = "";

export class Tree {
  #node;
  #levels = new Map(); // By the parent's name.
  #open = new Set([TOP]);
  #requests = new AbortController();
  #rows = [];
  #items = new Map(); // Keyed by each row's state, so that only changed rows are rebuilt.
  #revealed = null;
  #isSeeking = false;

  constructor(node) {
    this.#node = node;
    node.addEventListener("keydown", (event) => this.#onKey(event));
  }

  /** Load every open level again, as far as it was loaded. What is shown stays until then. */
  reload() {
    this.#requests.abort();
    this.#requests = new AbortController();
    for (const name of this.#levels.keys()) if (!this.#open.has(name)) this.#levels.delete(name);
    for (const name of this.#open) this.#load(name, 0, this.#levels.get(name)?.children.length);
  }

  clear() {
    this.#requests.abort();
    this.#levels.clear();
    this.#open = new Set([TOP]);
    this.#items.clear();
    this.#revealed = null;
    this.#node.replaceChildren();
  }

  /** Open the levels above `name`, and mark the current route. */
  reveal(name = TOP) {
    const segments = name === this.#revealed ? [] : name.split("/");
    this.#revealed = name;
    this.#isSeeking ||= segments.length > 0;
    for (let depth = 1; depth < segments.length; depth++) {
      this.#expand(segments.slice(0, depth).join("/"));
    }
    this.#draw();
  }

  #expand(name) {
    this.#open.add(name);
    if (!this.#levels.has(name)) this.#load(name, 0);
  }

  #toggle(name) {
    if (!this.#open.delete(name)) this.#expand(name);
    this.#draw();
  }

  async #load(parent, offset, atLeast = 0) {
    const { signal } = this.#requests;
    const level = this.#levels.get(parent) ?? { children: [], total: 0, next: 0 };
    this.#levels.set(parent, Object.assign(level, { loading: true, problem: null }));
    this.#draw();
    const limit = Math.min(Math.max(atLeast, PAGE), LARGEST_PAGE);
    const fields = { prefix: parent || undefined, as_of: currentRoute().as_of, limit, offset };
    let outcome;
    try {
      const page = await call("sessions/tree", fields, signal);
      // A session created between two requests shifts the pages, so remove duplicates.
      const all = [...(offset ? level.children : []), ...page.children];
      const children = [...new Map(all.map((child) => [child.name, child])).values()];
      outcome = { children, total: page.total, next: page.next_offset };
    } catch (error) {
      outcome = { children: offset ? level.children : [], next: offset, problem: error.message };
    }
    if (signal.aborted) return;
    const firstNew = outcome.children[level.children.length];
    const wasOnMore = document.activeElement.dataset.key === `more:${parent}`;
    Object.assign(level, outcome, { loading: false });
    this.#draw();
    if (wasOnMore && firstNew) this.#focus(`branch:${firstNew.name}`);
  }

  *#rowsUnder(parent, depth) {
    const level = this.#levels.get(parent);
    if (!level) return;
    for (const [index, branch] of level.children.entries()) {
      const row = { ...branchRow(branch), parent, depth, index, siblings: level.total };
      yield row;
      if (!row.opens || !this.#open.has(branch.name)) continue;
      if (branch.is_session) yield { ...ownRow(branch), parent: branch.name, depth: depth + 1 };
      yield* this.#rowsUnder(branch.name, depth + 1);
    }
    if (level.next === null) return;
    const act = () => level.loading || this.#load(parent, level.next);
    yield { key: `more:${parent}`, ...moreRow(level), parent, depth, act };
  }

  #draw() {
    const route = currentRoute();
    const root = { key: "all", label: "All sessions", depth: 1, to: {} };
    this.#rows = [root, ...this.#rowsUnder(TOP, 1)];
    const current = rowOf(this.#rows, route);
    const focused = this.#node.contains(document.activeElement) && document.activeElement;
    const stop = this.#rows.find(({ key }) => key === focused.dataset?.key) ?? current ?? root;
    const items = this.#rows.map((row) => {
      const state = [row, row === current, this.#open.has(row.opens)];
      const key = JSON.stringify([...state, route.as_of]);
      return [key, this.#items.get(key) ?? this.#item(...state)];
    });
    this.#items = new Map(items);
    arrange(this.#node, [...this.#items.values()]);
    const stopItem = this.#setTabStop(stop.key);
    if (focused) stopItem.focus({ preventScroll: true });

    const isLoading = [...this.#levels.values()].some((level) => level.loading);
    this.#node.ariaBusy = isLoading;
    if (!this.#isSeeking || isLoading) return;
    this.#isSeeking = false;
    if (current) withKey(this.#node, current.key).scrollIntoView({ block: "nearest" });
  }

  #item(row, isCurrent, isOpen) {
    const twist = (event) => {
      if (!row.opens) return;
      event.preventDefault();
      event.stopPropagation();
      this.#toggle(row.opens);
    };
    const item = element(
      row.to ? "a" : "div.more",
      {
        role: "treeitem",
        href: row.to && linkTo(row.to),
        title: row.hint,
        tabindex: -1,
        "data-key": row.key,
        "aria-level": row.depth,
        "aria-posinset": row.siblings && row.index + 1,
        "aria-setsize": row.siblings,
        "aria-selected": String(isCurrent),
        "aria-expanded": row.opens && String(isOpen),
        onclick: (event) => this.#activate(row, event),
      },
      element("span.twisty", { onclick: twist }),
      element("bdi.label", null, row.label),
      row.records !== undefined && element("span.count", null, number(row.records)),
    );
    item.style.setProperty("--depth", row.depth - 1);
    return item;
  }

  #activate(row, event) {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return; // The link opens elsewhere.
    event.preventDefault();
    if (row.act) return row.act();
    if (row.opens) this.#expand(row.opens);
    go(linkTo(row.to));
    this.#draw();
    this.#node.dispatchEvent(new Event("chosen"));
  }

  #onKey(event) {
    const at = this.#rows.findIndex(({ key }) => key === event.target.dataset.key);
    if (at < 0 || event.altKey || event.ctrlKey || event.metaKey) return;
    const row = this.#rows[at];
    const isOpen = row.opens && this.#open.has(row.opens);
    const moveTo = (index) => this.#focus(this.#rows[index]?.key);
    const action = {
      ArrowDown: () => moveTo(at + 1),
      ArrowUp: () => moveTo(at - 1),
      Home: () => moveTo(0),
      End: () => moveTo(this.#rows.length - 1),
      ArrowRight: () => (isOpen ? moveTo(at + 1) : row.opens && this.#toggle(row.opens)),
      ArrowLeft: () => (isOpen ? this.#toggle(row.opens) : this.#focus(`branch:${row.parent}`)),
      Enter: () => this.#activate(row, event),
      " ": () => this.#activate(row, event),
    }[event.key];
    if (!action) return;
    event.preventDefault();
    action();
  }

  #focus(key) {
    this.#setTabStop(key)?.focus();
  }

  #setTabStop(key) {
    const item = key && withKey(this.#node, key);
    if (!item) return null;
    this.#node.querySelector('[tabindex="0"]')?.setAttribute("tabindex", -1);
    item.tabIndex = 0;
    return item;
  }
}

/** There is no room for both, so an opening prompt replaces only a name that looks like an id. */
function labelOf({ name, title, opening }) {
  const isId = /([0-9a-f]{8}|\w{20})[^/]*$/i.test(name);
  return sessionLabel({ name, title, opening: isId ? opening : null });
}

function branchRow(branch) {
  const { name, children, sessions, messages, memories, records } = branch;
  const row = { key: `branch:${name}`, label: labelOf(branch), records };
  const held = count(records, "record");
  if (children) {
    const hint = `${name}: ${held} in ${count(sessions, "session")}`;
    return { ...row, hint, opens: name, to: { prefix: name } };
  }
  const view = !messages && memories ? "memories" : undefined;
  return { ...row, hint: `${name}: ${held}`, to: { session: name, view } };
}

/** The row for a session that is also a prefix. The branch's own row links to the prefix. */
const ownRow = ({ name }) => ({
  key: `own:${name}`,
  label: "This session",
  hint: name,
  to: { session: name },
});

function moreRow({ children, total, loading, problem }) {
  if (loading) return { label: "Loading…" };
  if (problem) return { label: "Not loaded. Try again", hint: problem };
  return { label: `Show more (${number(total - children.length)} left)` };
}

/** Find a route's row or, if that is collapsed or not loaded yet, its nearest ancestor. */
function rowOf(rows, { session, prefix }) {
  const name = session ?? prefix;
  const named = rows.filter(({ to }) => to && (to.session ?? to.prefix) === name);
  const exact = session ? named.at(-1) : named[0];
  return exact ?? rows.findLast(({ opens }) => opens && name.startsWith(`${opens}/`));
}
