// The controls for the lengths and the terms to keep. Each panel, "text" or "table", has its own.
import { Problem } from "../static/api.js";
import { $ } from "../static/dom.js";
import { _ } from "../static/i18n.js";

// The comma of 1,000 separates no terms.
const TERM = /(?:(?<![A-Za-z\d.])\d{1,3}(?:,\d{3})+(?!\d)|[^;；、，|,])+/g;

/** Return a panel's constraints as fields of a request. */
export function readConstraints(panel) {
  const [min_length, max_length] = [`${panel}Shortest`, `${panel}Longest`].map(readLength);
  const keep = $(`${panel}Keep`).value.match(TERM)?.map((term) => term.trim()).filter(Boolean) ?? [];
  return { min_length, max_length, natural_lengths: true, ...(keep.length && { keep }) };
}

function readLength(id) {
  const typed = $(id).value.normalize("NFKC").trim(); // an input method may give full-width digits
  if (!typed) return undefined;
  if (!/^\d{1,9}$/.test(typed) || !Number(typed)) throw new Problem(_("A length must be a whole number, 1 or more."));
  return Number(typed);
}
