// A record's versions, newest first, each with what it changed.

import { detailsOf } from "./cards.js";
import { element } from "./dom.js";
import { exactTime, isBlank } from "./format.js";
import { linkWith } from "./place.js";
import { clipped, difference } from "./text.js";

const PAGE = 20;
const FIRST_CHARACTERS = 300;
const COMPARED = ["title", "type", "tags", "author", "metadata"];

export function versionList(versions, shown) {
  const list = element("ol.versions", { "aria-label": "Versions" });
  const more = element("button", { onclick: () => extend().querySelector("a").focus() }, "Older");

  function extend() {
    const stop = versions.length - list.children.length;
    const items = [];
    for (let index = stop - 1; index >= Math.max(stop - PAGE, 0); index--) {
      const [{ record }, previous] = [versions[index], versions[index - 1]?.record];
      // An only version is in full above the list.
      const body = previous ? changes(previous, record) : versions.length > 1 && original(record);
      items.push(item(versions[index], index + 1, shown, body));
    }
    list.append(...items);
    more.hidden = stop <= PAGE;
    return items[0];
  }

  extend();
  return [list, more];
}

function item(version, number, shown, body) {
  const { valid_from } = version;
  const link = {
    href: linkWith({ as_of: valid_from, offset: undefined, around: undefined }),
    title: "Show the store as of this version",
    "data-key": `version:${number}`,
  };
  return element(
    "li",
    { "aria-current": version === shown && "true" },
    element(
      "div.byline",
      null,
      element("span.name", null, `Version ${number}`),
      element("a", link, exactTime(valid_from)),
    ),
    body,
  );
}

const original = ({ text, title, key }) => [
  clipped(text, FIRST_CHARACTERS),
  title !== null && title !== key && field("title", clipped(title, FIRST_CHARACTERS)),
];

const field = (name, value) =>
  element("div.field-change", null, element("span", null, name), value);

function changes(before, after) {
  const [old, fresh] = [before, after].map((record) => ({
    ...detailsOf(record),
    ...Object.fromEntries(COMPARED.map((name) => [name, record[name]])),
  }));
  const changed = Object.keys({ ...old, ...fresh })
    .map((name) => [name.replaceAll("_", " "), plain(old[name]), plain(fresh[name])])
    .filter(([, was, is]) => was !== is);
  return [
    before.text !== after.text && difference(before.text, after.text),
    changed.map(([name, was, is]) => field(name, difference(was, is))),
    // A file that was given no date is dated by its write, which the version's own time tells.
    after.details.dated !== false && timeChange("happened", before.at, after.at),
    timeChange("expires", before.expires_at, after.expires_at),
  ];
}

function timeChange(name, was, is) {
  const part = (tag, moment) => moment && element(tag, null, exactTime(moment));
  return was !== is && field(name, element("div", null, part("del", was), " ", part("ins", is)));
}

function plain(value) {
  if (isBlank(value)) return "";
  if (Array.isArray(value)) return value.map(plain).join(", ");
  return typeof value === "string" ? value : JSON.stringify(value);
}
