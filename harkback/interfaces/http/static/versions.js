// A record's versions, newest first, each with what it changed.

import { element } from "./dom.js";
import { exactTime, isBlank } from "./format.js";
import { linkWith } from "./place.js";
import { clipped, difference } from "./text.js";

const PAGE = 20;
const FIRST_CHARACTERS = 300;
const COMPARED = ["title", "type", "tags", "author", "at", "expires_at", "metadata"];

export function versionList(versions, shown) {
  const list = element("ol.versions", { "aria-label": "Versions" });
  const more = element("button", { onclick: () => extend().querySelector("a").focus() }, "Older");

  function extend() {
    const stop = versions.length - list.children.length;
    const items = [];
    for (let index = stop - 1; index >= Math.max(stop - PAGE, 0); index--) {
      items.push(item(versions[index], versions[index - 1]?.record, index + 1, shown));
    }
    list.append(...items);
    more.hidden = stop <= PAGE;
    return items[0];
  }

  extend();
  return [list, more];
}

function item(version, previous, number, shown) {
  const { record, valid_from } = version;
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
    previous ? changes(previous, record) : clipped(record.text, FIRST_CHARACTERS),
  );
}

function changes(before, after) {
  const [old, fresh] = [before, after].map((record) => ({
    ...record.details,
    ...Object.fromEntries(COMPARED.map((name) => [name, record[name]])),
  }));
  const changed = Object.keys({ ...old, ...fresh })
    .map((name) => [name.replaceAll("_", " "), plain(old[name]), plain(fresh[name])])
    .filter(([, was, is]) => was !== is);
  return [
    before.text !== after.text && difference(before.text, after.text),
    changed.map(([name, was, is]) =>
      element("div.field-change", null, element("span", null, name), difference(was, is)),
    ),
  ];
}

function plain(value) {
  if (isBlank(value)) return "";
  if (Array.isArray(value)) return value.map(plain).join(", ");
  return typeof value === "string" ? value : JSON.stringify(value);
}
