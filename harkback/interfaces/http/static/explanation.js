// A hit's confidence, and what put it where it is.

import { element } from "./dom.js";

const SEARCHES = { keyword: "by keyword", vector: "by meaning" };
const STEPS = {
  exact: "For an exact match",
  fitted: "Reset for its place, once all the reasons are weighed",
  weight: "For its rating",
  exchange: "For a better match in its exchange",
  repeats: "For records that say nearly the same",
  recent: "From the messages before the query",
  rerank: "From the reranker",
};

const signed = (value) => `${value < 0 ? "−" : "+"}${Math.abs(value).toFixed(4)}`;
const row = (label, figure) =>
  element("tr", null, element("th", { scope: "row" }, label), element("td", null, figure));

export function explanation({ score, confidence, explanation: parts }) {
  const { legs, fused, adjustments, reasons } = parts;
  const percent = `${Math.round(100 * confidence)}%`;
  const places = Object.entries(legs).map(
    ([name, { rank }]) => `${rank === null ? "not placed" : `#${rank}`} ${SEARCHES[name]}`,
  );
  return element(
    "details.explanation",
    null,
    element("summary", null, `Confidence ${percent} · score ${score.toFixed(4)}`),
    element("ul", null, reasons.map((reason) => element("li", null, reason))),
    element(
      "table",
      null,
      element(
        "tbody",
        null,
        row(`For being ${places.join(" and ")}`, fused.toFixed(4)),
        Object.entries(adjustments).map(([step, size]) => row(STEPS[step] ?? step, signed(size))),
      ),
      element("tfoot", null, row("Score, which decides the order", score.toFixed(4))),
    ),
    element("p", null, "Confidence is the estimated chance that the record bears on the query."),
  );
}
