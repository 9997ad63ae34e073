// A sheet's rows by their state, in words and as a bar.
import { element } from "../static/dom.js";
import { _ } from "../static/i18n.js";

const DONE = ["labelled", "accepted", "edited"];

const sum = (sheets, states) => sheets.flatMap(({ counts }) => states.map((state) => counts[state] ?? 0)).reduce((a, b) => a + b, 0);

export const countDone = (sheets) => sum(sheets, DONE);
export const countRows = (sheets) => sum(sheets, [...DONE, "open"]);

export function tally(sheets) {
  return _("{done:,} of {rows:,} rows done", { done: countDone(sheets), rows: countRows(sheets) });
}

export function barParts(sheets) {
  return DONE.filter((state) => sum(sheets, [state])).map((state) => {
    const part = element("i", { className: state });
    part.style.width = `${(100 * sum(sheets, [state])) / countRows(sheets)}%`;
    return part;
  });
}
