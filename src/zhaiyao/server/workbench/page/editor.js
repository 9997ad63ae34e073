// One row on the screen: its source, and its summary in a box that marks what was copied.
import { call } from "../static/api.js";
import { $, element } from "../static/dom.js";
import { _, ngettext } from "../static/i18n.js";
import { legend, showTrace } from "../static/trace.js";
import { clearSelection, restoreSelection, selectedText } from "./selecting.js";

const MARK_MILLISECONDS = 200; // after the last key
const STATES = { labelled: _("Came with the table"), accepted: _("Accepted"), edited: _("Edited") };
const ORIGINS = { model: _("By the model"), teacher: _("By the teacher"), file: _("From the table, unchecked") };
const CJK = /[\u2e80-\u9fff\uff00-\uffef]/;

const box = $("summary");
let row = null;
let rowPath = "";
let shownText = ""; // the row's text as the box holds it, which has only one kind of line break
let isComposing = false;
let markTimer;

$("legend").append(legend());

export const shownRow = () => row;
export const isTyped = () => Boolean(row) && (isComposing || box.value !== shownText);
export const currentText = () => (isTyped() ? box.value : row.text);

/** Show a row of the project at `path`, with any `typed` text in place of its own. Null shows none. */
export function showInEditor(path, shown, typed) {
  const isSame = shown && rowPath === `${path}/rows/${shown.id}`;
  [row, rowPath] = [shown, shown ? `${path}/rows/${shown.id}` : ""];
  $("editor").hidden = !row;
  if (!row) return;
  typed ??= isSame ? null : sessionStorage.getItem(rowPath);
  shownText = row.text.replace(/\r\n?/g, "\n");
  if (box.value !== (typed ?? shownText) || !isSame) {
    box.value = typed ?? shownText;
    box.setSelectionRange(box.value.length, box.value.length);
  }
  box.placeholder = row.state === "open" ? _("Not written yet. Wait for the model, or type a summary.") : _("Left blank");
  $("rowNumber").textContent = _("Row {number}", { number: row.number });
  if (!isSame) {
    clearSelection();
    $("source").scrollTop = 0;
  }
  showMarks(row.parts);
  const others = [...new Set([row.suggestion, ...row.alternatives, row.label])].filter((text) => text && text !== row.text);
  $("alternatives").replaceChildren(...others.map(alternative));
  $("others").hidden = !others.length;
  $("reopen").hidden = row.summary === null;
  textChanged();
}

function alternative(text, index) {
  const key = element("span", { className: "shortcut" }, element("kbd", {}, "Alt"), element("kbd", {}, String(index + 1)));
  return element("button", { className: "plain", onclick: () => write(text, true) }, element("span", {}, text), key);
}

export function useAlternative(number) {
  $("alternatives").children[number - 1]?.click();
}

/** Put the source's selected text at the summary's cursor or, if `alone`, in the summary's place. */
export function useSelection(alone) {
  const text = selectedText();
  if (!text) return;
  const wasInSource = document.activeElement === $("source");
  const before = alone ? "" : box.value.slice(0, box.selectionStart);
  const needsSpace = /\S$/.test(before) && !CJK.test(before + text);
  write(needsSpace ? ` ${text}` : text, alone);
  if (wasInSource) $("source").focus({ preventScroll: true });
  restoreSelection();
}

export function discardTyping() {
  if (isTyped()) write(shownText, true);
}

/** Type into the box as the user would, so that the browser's own undo takes it back. */
function write(text, replaceAll) {
  const [start, end] = replaceAll ? [0, box.value.length] : [box.selectionStart, box.selectionEnd];
  box.focus({ preventScroll: true });
  box.setSelectionRange(start, end);
  if (document.execCommand(text ? "insertText" : "delete", false, text)) return;
  box.setRangeText(text, start, end, "end");
  textChanged();
}

function showMarks(parts) {
  showTrace({ outputBox: $("marks"), sourceBox: $("source"), source: row.source, parts, markCopied: true });
  for (const part of $("marks").children) part.removeAttribute("tabindex"); // they lie behind the box
  restoreSelection();
}

function textChanged() {
  const isSuggestion = row.state === "open" && !isTyped();
  if (isTyped()) sessionStorage.setItem(rowPath, box.value); // so that a reload keeps it
  else sessionStorage.removeItem(rowPath);
  $("state").textContent = isTyped() ? _("Not saved yet") : (STATES[row.state] ?? ORIGINS[row.origin] ?? "");
  $("state").className = `badge ${isTyped() ? "typed" : row.state} ${isSuggestion ? row.origin : ""}`;
  $("length").textContent = ngettext("{count:,} character", "{count:,} characters", Array.from(box.value).length);
  $("confidence").textContent = isSuggestion && row.confidence !== null ? _("Confidence {share:.0%}", { share: row.confidence }) : "";
  $("reasons").replaceChildren(...(row.state === "open" ? row.reasons : []).map((reason) => element("li", {}, reason)));
  $("accept").textContent = isSuggestion ? _("Accept") : isTyped() ? _("Save") : _("Next row");
  $("accept").disabled = isSuggestion && !row.text;
  clearTimeout(markTimer);
  if ($("marks").textContent === box.value) return;
  $("marks").textContent = box.value; // which sets the box's height
  markTimer = setTimeout(markTyped, MARK_MILLISECONDS);
}

/** The marks are only an aid, so a failure to get them is not shown. */
async function markTyped() {
  const [path, text] = [rowPath, box.value];
  const parts = path && (await call(`${path}/parts`, { json: { text } }).catch(() => null));
  const isDragging = $("source").matches(":active");
  if (parts && path === rowPath && text === box.value && !isDragging) showMarks(parts);
}

box.oninput = textChanged;
box.addEventListener("compositionstart", () => (isComposing = true));
box.addEventListener("compositionend", () => {
  isComposing = false;
  textChanged();
});
for (const [button, alone] of [[$("insert"), false], [$("replace"), true]]) {
  button.onmousedown = (event) => event.preventDefault(); // or the selection would be lost
  button.onclick = () => useSelection(alone);
}
