// Where a hit's score came from: one line, which opens into the whole sum.

import { element } from "./dom.js";

const RAW_NAMES = { keyword: "BM25", vector: "cosine" };

const signed = (value, digits) => `${value < 0 ? "−" : "+"}${Math.abs(value).toFixed(digits)}`;
const terms = (sizes, digits) =>
  Object.entries(sizes).map(([name, size]) => `${name} ${signed(size, digits)}`);
const row = (tag, cells) => element("tr", null, cells.map((cell) => element(tag, null, cell)));

export function explanation({ score, explanation: { legs, fused, adjustments } }) {
  const ranks = Object.entries(legs).map(([name, { rank }]) =>
    rank === null ? `${name} unranked` : `${name} #${rank}`,
  );
  const brief = [...ranks, ...Object.keys(adjustments), `score ${score.toFixed(4)}`];
  const sum = [`Fused ranks ${fused.toFixed(4)}`, ...terms(adjustments, 4)].join(", ");
  return element(
    "details.explanation",
    null,
    element("summary", null, brief.join(" · ")),
    element(
      "table",
      null,
      element("thead", null, row("th", ["Leg", "Rank", "Raw", "Match", "Boosts"])),
      element("tbody", null, Object.entries(legs).map(legRow)),
    ),
    element("p", null, `${sum}. A leg ranks by its match, in standard deviations, plus boosts.`),
  );
}

const legRow = ([name, { rank, raw, match, boosts }]) =>
  row("td", [
    name,
    rank ?? "none",
    raw === null ? "no vector" : `${RAW_NAMES[name]} ${raw.toFixed(3)}`,
    match.toFixed(2),
    terms(boosts, 2).join(", ") || "none",
  ]);
