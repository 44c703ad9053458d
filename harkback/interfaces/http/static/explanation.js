// A hit's confidence, and what put it where it is.

import { element } from "./dom.js";

const SEARCHES = { keyword: "A search for the query's words", vector: "A search by meaning" };
// These steps give a new score, whose direction says nothing about the hit.
const NEW_SCORES = {
  fitted: "The best hits were then compared on the reasons above. Its place gives a new score.",
  recent: "A second search added the messages before the query. Its place gives a new score.",
};
// Each follows "Raised" or "Lowered".
const CAUSES = {
  exact: "because few other records match the query so exactly",
  exchange: "because a message in the same turn of the conversation matches well",
  weight: "because of the feedback that it was given",
  repeats: "because another record says nearly the same",
  rerank: "by the reranker, a model that reads the query and the record together",
};
const ORDINALS = new Intl.PluralRules("en", { type: "ordinal" });
const SUFFIXES = { one: "st", two: "nd", few: "rd", other: "th" };

const figure = (score) => score.toFixed(4);
const row = (label, score) =>
  element("tr", null, element("th", { scope: "row" }, label), element("td", null, figure(score)));

function searched([name, { rank }]) {
  if (rank === null) return `${SEARCHES[name]} did not have it among its best.`;
  return `${SEARCHES[name]} put it ${rank}${SUFFIXES[ORDINALS.select(rank)]}.`;
}

export function explanation({ score, confidence, explanation: parts }) {
  const { legs, fused, adjustments, reasons } = parts;
  const percent = `${Math.round(100 * confidence)}%`;
  let soFar = fused;
  const steps = Object.entries(adjustments).map(([step, change]) => {
    const before = figure(soFar);
    soFar += change;
    const moved = `${change < 0 ? "Lowered" : "Raised"} ${CAUSES[step] ?? `by ${step}`}.`;
    return figure(soFar) !== before && row(NEW_SCORES[step] ?? moved, soFar);
  });
  const headings = ["How it got its score", "Score so far"];
  return element(
    "details.explanation",
    null,
    element("summary", null, `Confidence ${percent} · score ${figure(score)}`),
    element("ul", null, reasons.map((reason) => element("li", null, reason))),
    element(
      "table",
      null,
      element(
        "thead",
        null,
        element("tr", null, headings.map((words) => element("th", { scope: "col" }, words))),
      ),
      element("tbody", null, row(Object.entries(legs).map(searched).join(" "), fused), steps),
      element("tfoot", null, row("Final score. The hit with the highest comes first.", score)),
    ),
    element(
      "p",
      null,
      "Confidence is a separate figure: the estimated chance that this record is relevant.",
    ),
  );
}
