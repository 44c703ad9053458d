// Display numbers and times in the user's locale, and stored text highlighted or cut.

import { element } from "./dom.js";

const BRIEF = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
const EXACT = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "long" });
const DAY = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeZone: "UTC" });

export const number = (value) => value.toLocaleString();

export const count = (value, one, many = `${one}s`) =>
  `${number(value)} ${value === 1 ? one : many}`;

export const briefTime = (moment) => time(moment, BRIEF);
export const exactTime = (moment) => time(moment, EXACT);
export const utcDay = (moment) => time(moment, DAY);

function time(moment, format) {
  const date = new Date(moment);
  const shown = Number.isNaN(date.getTime()) ? moment : format.format(date);
  return element("time", { datetime: moment, title: moment }, shown);
}

/** Parse a time to microseconds. Versions can be that close, and a Date has only milliseconds. */
export function microseconds(moment) {
  const fraction = /\.(\d+)/.exec(moment)?.[1] ?? "";
  return Date.parse(moment) * 1000 + Number(fraction.padEnd(6, "0").slice(3, 6));
}

export const sessionLabel = ({ name, title, opening }) =>
  title ?? opening ?? name.split("/").at(-1);

export const json = (value) => (typeof value === "string" ? value : JSON.stringify(value, null, 2));

export const isBlank = (value) =>
  value === null || value === undefined || value === "" ||
  (typeof value === "object" && Object.keys(value).length === 0);

/** Mark the `spans` in a text. They count code points, not UTF-16 units as strings do. */
export function highlighted(text, spans) {
  const points = Array.from(text);
  const part = (start, stop) => points.slice(start, stop).join("");
  const parts = spans.map(([start, stop], index) => [
    part(spans[index - 1]?.[1] ?? 0, start),
    element("mark", null, part(start, stop)),
  ]);
  return element("div.text", null, parts, part(spans.at(-1)?.[1] ?? 0));
}

export const opening = (text, length) =>
  text.length <= length ? text : `${text.slice(0, boundary(text, length))}…`;

/** The nearest offset that does not halve a surrogate pair. */
export const boundary = (text, offset) => offset + (text.codePointAt(offset - 1) > 0xffff ? 1 : 0);
