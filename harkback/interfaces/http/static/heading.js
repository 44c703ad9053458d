// What stands above a listing: the way to this session or prefix, its facts, and its views.

import { call, Refusal } from "./api.js";
import { element } from "./dom.js";
import { briefTime, count, isBlank, json } from "./format.js";
import { viewOf, viewsOf } from "./listings.js";
import { linkTo } from "./place.js";
import { clipped } from "./text.js";

export function crumbs(place) {
  const segments = (place.session ?? place.prefix)?.split("/") ?? [];
  const steps = segments.map((segment, depth) => {
    const label = element("bdi", null, segment);
    if (depth === segments.length - 1) return element("span", { "aria-current": "page" }, label);
    const prefix = segments.slice(0, depth + 1).join("/");
    return element("a", { href: linkTo({ prefix }) }, label);
  });
  if (!steps.length) return element("span", { "aria-current": "page" }, "All sessions");
  return [element("a", { href: linkTo({}) }, "All sessions"), steps];
}

export function tabs(place) {
  const { session, prefix } = place;
  return viewsOf(place).map((view) => {
    const current = view === viewOf(place) && "page";
    const href = linkTo({ session, prefix, view });
    const label = view[0].toUpperCase() + view.slice(1);
    return element("a", { href, "aria-current": current, "data-key": view }, label);
  });
}

export async function summary(place, signal) {
  const name = (place.session ?? place.prefix)?.split("/").at(-1) ?? "All sessions";
  const { title, facts, metadata } = await factsOf(place, signal).catch((error) => {
    if (!(error instanceof Refusal)) throw error;
    return { facts: [error.message] };
  });
  return [
    element("h1", null, element("bdi", null, title ?? name)),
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
  const info = await call("sessions/get", { name: session, as_of }, signal);
  const updated = ["updated ", briefTime(info.updated_at)];
  const chat = info.chat_id && `${info.active ? "active in" : "of the"} chat ${info.chat_id}`;
  return { ...info, facts: [...sizes(info), updated, info.model, info.source, info.project, chat] };
}
