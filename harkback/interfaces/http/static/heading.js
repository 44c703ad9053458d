// The controls above a listing: breadcrumbs, summary, tabs and the as-of picker.

import { call, ApiError } from "./api.js";
import { clipped } from "./clipping.js";
import { byId, element, fill, onSubmit } from "./dom.js";
import {
  briefTime, count, exactTime, isBlank, json, microseconds, sessionLabel,
} from "./format.js";
import { viewOf, viewsOf } from "./listings.js";
import { currentRoute, go, linkTo, linkWith } from "./route.js";

export function crumbs(route) {
  const segments = (route.session ?? route.prefix)?.split("/") ?? [];
  const steps = segments.map((segment, depth) => {
    const label = element("bdi", null, segment);
    if (depth === segments.length - 1) return element("span", { "aria-current": "page" }, label);
    const prefix = segments.slice(0, depth + 1).join("/");
    return element("a", { href: linkTo({ prefix }) }, label);
  });
  if (!steps.length) return element("span", { "aria-current": "page" }, "All sessions");
  return [element("a", { href: linkTo({}) }, "All sessions"), steps];
}

export function tabs(route) {
  const { session, prefix } = route;
  return (route.like ? [] : viewsOf(route)).map((view) => {
    const current = view === viewOf(route) && "page";
    const href = linkTo({ session, prefix, view });
    const label = view[0].toUpperCase() + view.slice(1);
    return element("a", { href, "aria-current": current, "data-key": view }, label);
  });
}

export async function summary(route, signal) {
  if (route.like) return element("h1", null, "Sessions like ", element("q", null, route.like));
  const name = route.session ?? route.prefix ?? "All sessions";
  const { facts, metadata, ...labels } = await factsOf(route, signal).catch((error) => {
    if (!(error instanceof ApiError)) throw error;
    return { facts: [error.message] };
  });
  return [
    element("h1", null, element("bdi", null, sessionLabel({ name, ...labels }))),
    element("p.facts", null, facts.filter(Boolean).map((fact) => element("bdi", null, fact))),
    !isBlank(metadata) &&
      element(
        "details",
        null,
        element("summary", null, "Metadata"),
        clipped(json(metadata), 400, { code: true }),
      ),
  ];
}

async function factsOf({ session, prefix, as_of }, signal) {
  const sizes = ({ messages, tokens }) => [count(messages, "message"), count(tokens, "token")];
  if (!session) {
    const counts = await call("sessions/count", { prefix, as_of }, signal);
    return { facts: [count(counts.sessions, "session"), ...sizes(counts)] };
  }
  const present = await call("sessions/get", { name: session }, signal);
  if (as_of && microseconds(as_of) < microseconds(present.created_at)) {
    const stored = ["Not stored yet. It came into the store on ", exactTime(present.created_at)];
    return { facts: [stored] };
  }
  const info = as_of ? await call("sessions/get", { name: session, as_of }, signal) : present;
  const { started_at, last_active_at, model, source, project } = info;
  const dates = [["started ", briefTime(started_at)], ["last active ", briefTime(last_active_at)]];
  const chat = info.chat_id && `${info.active ? "active in" : "of the"} chat ${info.chat_id}`;
  return { ...info, facts: [...sizes(info), ...dates, model, source, project, chat] };
}

// An offset or an `around` id is valid only for one `as_of`, so changing that drops them.
const linkAt = (as_of) => linkWith({ as_of, offset: undefined, around: undefined });

export function setUpAsOf() {
  const form = byId("moment");
  form.addEventListener("beforetoggle", ({ newState }) => {
    if (newState !== "open") return;
    const date = new Date(Date.parse(currentRoute().as_of) || Date.now());
    const local = new Date(date.getTime() - date.getTimezoneOffset() * 60_000);
    form.elements.moment.value = local.toISOString().slice(0, 19);
  });
  onSubmit(form, ({ moment }) => {
    form.hidePopover();
    // Use the end of that second, so that a version is visible at the time displayed for it.
    go(linkAt(new Date(moment.value).toISOString().replace(".000Z", ".999999Z")));
  });
}

export function showAsOf({ as_of }) {
  if (!as_of && byId("past").contains(document.activeElement)) byId("choose-moment").focus();
  byId("past").hidden = !as_of;
  byId("present").href = linkAt(undefined);
  fill(byId("past-moment"), as_of && exactTime(as_of));
}
