// An output with its copied parts marked, and its source with the places that they came from.
import { element } from "./dom.js";
import { _ } from "./i18n.js";

/**
 * Draw `parts`, from `inference.alignment.align`, in `outputBox`, and `source` in `sourceBox`.
 * Pointing at a part, or tabbing to it, marks its origin, if it was copied.
 *
 * With `markCopied`, the origins of all copied parts are marked while none is pointed at. With
 * `isTranslation`, where little is copied, a part's origin is whatever the model attended to.
 * `onPoint(part, hasOrigin)` gets null while no part is pointed at.
 */
export function showTrace({ outputBox, sourceBox, source, parts, markCopied, isTranslation, onPoint }) {
  const characters = Array.from(source); // links count code points
  const hasOrigin = (part) => (part.copied || isTranslation) && !part.not_in_source && part.links.length > 0;
  const resting = markCopied ? joinedSpans(parts.filter(hasOrigin)) : [];
  const point = (part) => {
    const links = part ? (hasOrigin(part) ? part.links : []) : resting;
    const strongest = showSource(sourceBox, characters, links);
    if (part && strongest) sourceBox.scrollTop = strongest.offsetTop - sourceBox.clientHeight / 2;
    onPoint?.(part, links.length > 0);
  };
  const spans = parts.map((part) => {
    if (!part.text.trim()) return part.text;
    const colour = isTranslation ? "" : hasOrigin(part) ? "copied" : "written";
    const className = `${colour} ${part.not_in_source ? "new" : ""}`;
    const show = () => point(part);
    return element("span", { className, tabIndex: 0, onmouseenter: show, onfocus: show }, part.text);
  });
  outputBox.classList.add("text", "traced-output");
  sourceBox.classList.add("text", "traced-source");
  outputBox.replaceChildren(...spans);
  outputBox.onmouseleave = markCopied ? () => point(null) : null;
  point(null);
}

/** Return the key to the colours of `showTrace`. */
export function legend() {
  return element(
    "span",
    { className: "legend" },
    element("span", { className: "copied" }, _("from the source")),
    element("span", { className: "written" }, _("generated")),
  );
}

/** Return each part's strongest link, in the source's order, and joined where they touch. */
function joinedSpans(parts) {
  const strongest = ({ links }) => [...links].sort((a, b) => b[2] - a[2]).slice(0, 1);
  const links = parts.flatMap(strongest);
  const spans = [];
  for (const [start, end] of links.sort((a, b) => a[0] - b[0])) {
    const last = spans.at(-1);
    if (last && start <= last[1]) last[1] = Math.max(last[1], end);
    else spans.push([start, end, 1]);
  }
  return spans;
}

/** Draw a source with a mark for each link, and return the mark of the greatest weight. */
function showSource(box, characters, links) {
  const most = Math.max(...links.map(([, , weight]) => weight));
  const pieces = [];
  let at = 0;
  let strongest = null;
  for (const [start, end, weight] of links) {
    const mark = element("mark", {}, characters.slice(start, end).join(""));
    mark.style.setProperty("--weight", 0.1 + (0.5 * weight) / most);
    pieces.push(characters.slice(at, start).join(""), mark);
    if (weight === most) strongest = mark;
    at = end;
  }
  box.replaceChildren(...pieces, characters.slice(at).join(""));
  return strongest;
}
