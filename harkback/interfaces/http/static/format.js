// Numbers and times, as the reader's locale and time zone write them.

import { element } from "./dom.js";

const BRIEF = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
const EXACT = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "long" });

export const number = (value) => value.toLocaleString();

export const count = (value, one, many = `${one}s`) =>
  `${number(value)} ${value === 1 ? one : many}`;

export const briefTime = (moment) => time(moment, BRIEF);
export const exactTime = (moment) => time(moment, EXACT);

function time(moment, format) {
  const date = new Date(moment);
  const shown = Number.isNaN(date.getTime()) ? moment : format.format(date);
  return element("time", { datetime: moment, title: moment }, shown);
}

/** Versions can be one microsecond apart, and a Date holds only milliseconds. */
export function microseconds(moment) {
  const fraction = /\.(\d+)/.exec(moment)?.[1] ?? "";
  return Date.parse(moment) * 1000 + Number(fraction.padEnd(6, "0").slice(3, 6));
}

export const json = (value) => (typeof value === "string" ? value : JSON.stringify(value, null, 2));

export const isBlank = (value) =>
  value === null || value === undefined || value === "" ||
  (typeof value === "object" && Object.keys(value).length === 0);
