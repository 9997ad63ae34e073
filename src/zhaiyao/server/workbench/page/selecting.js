// Selecting a piece of the source, with the mouse or clause by clause with the arrow keys.
import { $ } from "../static/dom.js";

// A clause runs to the next mark. The point or comma within a number is none.
const CLAUSE = /(?:\d[.,:]\d|[^\s，。；：！？,.;:!?])(?:\d[.,:]\d|[.,:](?<=\d.)(?=\d)|[^\n，。；：！？,.;:!?])*/gu;

const box = $("source");
let span = null; // [start, end] in the box's text

export const selectedText = () => (span ? box.textContent.slice(...span).trim() : "");

export function clearSelection() {
  span = null;
  showButtons();
}

/** Select the same text again, after the box was drawn anew or lost the focus. */
export function restoreSelection() {
  if (span && document.activeElement === box) select(...span);
}

/** Move the selection by an arrow key. Return whether the event was one. */
export function moveSelection({ key, shiftKey }) {
  const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -1, ArrowDown: 1 }[key];
  if (!step) return false;
  const text = box.textContent;
  const clauses = [...text.matchAll(CLAUSE)].map((match) => [match.index, match.index + match[0].length]);
  const [start, end] = span ?? [];
  if (!span) select(...(clauses[0] ?? [0, text.length]));
  else if (key === "ArrowLeft" || key === "ArrowRight") {
    const moved = shiftKey ? [start, stepOver(text, end, step)] : [stepOver(text, start, step), end];
    if (moved[0] < moved[1]) select(...moved);
  } else if (shiftKey) {
    const last = step > 0 ? clauses.find(([, to]) => to > end) : clauses.findLast(([, to]) => to < end && to > start);
    if (last) select(start, last[1]);
  } else {
    select(...((step > 0 ? clauses.find(([from]) => from >= end) : clauses.findLast(([from]) => from < start)) ?? span));
  }
  return true;
}

/** Return the offset one character on or back. A rare character takes two code units. */
function stepOver(text, offset, step) {
  const width = text.codePointAt(step > 0 ? offset : offset - 2) > 0xffff ? 2 : 1;
  return Math.min(Math.max(offset + step * width, 0), text.length);
}

function select(start, end) {
  span = [start, end];
  getSelection().setBaseAndExtent(...pointAt(start), ...pointAt(end));
  const [line, frame] = [getSelection().getRangeAt(0).getBoundingClientRect(), box.getBoundingClientRect()];
  box.scrollTop += Math.max(line.bottom - frame.bottom + 12, 0) || Math.min(line.top - frame.top - 12, 0);
  showButtons();
}

/** Return the text node at an offset in the box's text, and the offset within it. */
function pointAt(offset) {
  const walker = document.createTreeWalker(box, NodeFilter.SHOW_TEXT);
  while (walker.nextNode() && offset > walker.currentNode.length) offset -= walker.currentNode.length;
  return [walker.currentNode, offset];
}

function offsetOf(node, offset) {
  const before = new Range();
  before.setStart(box, 0);
  before.setEnd(node, offset);
  return Math.min(before.toString().length, box.textContent.length);
}

function showButtons() {
  $("insert").disabled = $("replace").disabled = !selectedText();
  $("selectHint").hidden = Boolean(selectedText());
}

// The span outlasts a move of the focus, as a tap on a button makes on a phone.
document.addEventListener("selectionchange", () => {
  const range = getSelection().rangeCount ? getSelection().getRangeAt(0) : null;
  if (!range || !box.contains(range.startContainer)) return;
  span = range.collapsed ? null : [offsetOf(range.startContainer, range.startOffset), offsetOf(range.endContainer, range.endOffset)];
  showButtons();
});
