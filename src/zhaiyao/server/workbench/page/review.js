// Going through the rows: saving each decision, undoing one, and following a new round.
import { Problem, call } from "../static/api.js";
import { $, showNotice } from "../static/dom.js";
import { _ } from "../static/i18n.js";
import { currentText, isTyped, showInEditor, shownRow } from "./editor.js";
import { listenToKeys } from "./keys.js";
import { note } from "./place.js";
import { explain } from "./problems.js";
import { rowQueue } from "./queue.js";

const SEARCH_MILLISECONDS = 200; // after the last key
const READING_MILLISECONDS = 700; // a text that changed by itself cannot be accepted sooner
const CONFLICT = 409;
const HAS_KEYBOARD = matchMedia("(hover: hover)").matches; // on a phone, focus would raise one

let project, queue;
let undoStack = []; // of { id, summary }, as they were before a change
let versions = new Map(); // by id, each row as this window last saved it
let steps = Promise.resolve();
let seen = {}; // of the last status
let hasNewRound = false;
let isAccepting = false;
let conflict = null;
let changedAt = -Infinity;
let searchTimer;

/** Do one thing at a time, in order. Resolve to whether it succeeded, and show why if it did not. */
function step(work, { quiet = false } = {}) {
  const { signal } = project;
  steps = steps.then(async () => {
    try {
      signal.throwIfAborted();
      if (!quiet) showNotice($("saveProblem"));
      await work();
      return true;
    } catch (error) {
      if (signal.aborted) return false;
      if (!(error instanceof Problem)) reportError(error);
      else if (!quiet) showNotice($(shownRow() ? "saveProblem" : "problem"), explain(error));
      return false;
    }
  });
  return steps;
}

export function openReview(opened, at, status) {
  project = opened;
  queue = rowQueue(project, showRow);
  [undoStack, versions, hasNewRound, seen] = [[], new Map(), false, factsOf(status)];
  $("view").value = at.view ?? "open";
  $("view").value ||= "open";
  $("search").value = $("saved").textContent = "";
  $("undo").disabled = true;
  showInEditor(project.path, null);
  showTeacherView();
  return step(async () => {
    await queue.load();
    await moveTo(queue.has(Number(at.row)) || sessionStorage.getItem(`${project.path}/rows/${at.row}`) ? Number(at.row) : queue.first());
  });
}

function factsOf({ sheets, rounds }) {
  const { counts, pending, taught } = sheets.find(({ id }) => id === project.sheet);
  const round = rounds.findLast(({ sheet }) => sheet === project.sheet)?.id;
  return { round, taught, open: counts.open, rows: JSON.stringify([round, counts, pending, taught]) };
}

function showTeacherView() {
  $("view").querySelector("[value=teacher]").hidden = !seen.taught;
}

/** Catch up with a running job or another window, but never under the hands of someone typing. */
export function statusChanged(status) {
  const before = seen;
  seen = factsOf(status);
  if (seen.rows === before.rows) return;
  hasNewRound ||= seen.round !== before.round;
  showTeacherView();
  step(
    async () => {
      if (hasNewRound && !isTyped()) await followNewRound();
      else if (shownRow() && !shownRow().text && !isTyped()) await reloadRow();
      else if (!shownRow()) showNothing();
      await queue.draw();
    },
    { quiet: true },
  );
}

async function followNewRound() {
  hasNewRound = false;
  await queue.load();
  const restarts = ["open", "flagged", "unsure", "teacher"].includes($("view").value) && !$("search").value;
  await moveTo(restarts || !shownRow() ? queue.first() : shownRow().id, { focus: document.activeElement === document.body });
  changedAt = performance.now();
  $("saved").textContent = _("The new summaries are here.");
}

async function reloadRow() {
  const row = await fetchRow(shownRow().id);
  if (isTyped() || row.text === shownRow().text) return;
  showInEditor(project.path, row);
  changedAt = performance.now();
}

const fetchRow = (id) => call(`${project.path}/rows/${id}`, { signal: project.signal });

/** Show a row, or with no id the end of the list. It stays if the user has typed meanwhile. */
async function moveTo(id, { focus = true } = {}) {
  const row = id ? await fetchRow(id) : null;
  if (isTyped()) return;
  showInEditor(project.path, row);
  note({ row: id, view: $("view").value === "open" ? null : $("view").value });
  $("nothing").hidden = Boolean(row);
  if (!row) showNothing();
  else if (focus) focusSummary();
  queue.select(id ?? null).catch(() => {}); // the editor need not wait, and the next look reports a failure
}

export function focusSummary() {
  if (HAS_KEYBOARD) $("summary").focus({ preventScroll: true });
}

function showNothing() {
  const [title, hint] = !seen.open && $("view").value === "open" && !$("search").value
    ? [_("Every row is done"), _("Download the table, or add another.")]
    : queue.first()
      ? [_("That was the last row of this list"), _("Rows that you skipped are still in the list.")]
      : [_("No rows here"), _("Try another search, or show all rows.")];
  $("nothingTitle").textContent = title;
  $("nothingHint").textContent = hint;
}

/** Save a summary for `row` as it was seen, and return the row as it now is. */
async function put(row, summary) {
  const { id, version, suggestion, round } = row;
  const saved = await call(`${project.path}/rows/${id}`, { method: "PUT", json: { summary, version, suggestion, round } });
  versions.set(id, saved);
  project.onSaved();
  return saved;
}

/** Save the row on the screen. If that fails, it stays there with what was typed. */
async function save(summary) {
  const [row, typed] = [shownRow(), $("summary").value];
  $("saved").textContent = "";
  try {
    const saved = await put(row, summary);
    showInEditor(project.path, saved, $("summary").value === typed ? undefined : $("summary").value);
  } catch (error) {
    if (error.status !== CONFLICT) throw error;
    const theirs = await fetchRow(row.id);
    showInEditor(project.path, theirs, $("summary").value);
    const message = _("Another window has changed this row to “{text}”. Save again to use yours, or press Esc to keep that.", theirs);
    conflict = { row: theirs, problem: new Problem(message, CONFLICT) };
    throw conflict.problem;
  }
  undoStack.push({ id: row.id, summary: row.summary });
  $("undo").disabled = false;
  $("saved").textContent = _("Row {number} is saved.", row);
}

/** Save what was typed, if anything. An emptied box is saved only by Enter. */
async function keepTyping() {
  if (!isTyped()) return;
  if (conflict?.row === shownRow()) throw conflict.problem; // only the user may overrule another window
  if (currentText().trim()) await save(currentText());
  else showInEditor(project.path, shownRow());
}

async function goOn(direction) {
  if (hasNewRound && !isTyped()) return followNewRound();
  const id = queue.beside(direction);
  if (id || direction > 0) await moveTo(id);
}

function accept() {
  const row = shownRow();
  // Enter refers to the text on the screen, so it is not queued for a row that is yet to be shown.
  if (!row || isAccepting || (!isTyped() && performance.now() - changedAt < READING_MILLISECONDS)) return;
  const [text, needsSaving] = [currentText(), isTyped() || row.state === "open"];
  if (!text && !isTyped() && needsSaving) return;
  isAccepting = true;
  step(async () => {
    if (shownRow()?.id !== row.id || currentText() !== text) return;
    if (needsSaving) await save(text);
    await goOn(1);
  }).finally(() => (isAccepting = false));
}

function undo() {
  step(async () => {
    if (!undoStack.length) return;
    await keepTyping();
    const { id, summary } = undoStack.at(-1);
    const row = await put(versions.get(id), summary).catch((error) => {
      if (error.status === CONFLICT) undoStack = undoStack.filter((change) => change.id !== id);
      $("undo").disabled = !undoStack.length;
      throw error;
    });
    undoStack.pop();
    $("undo").disabled = !undoStack.length;
    await moveTo(id);
    $("saved").textContent = _("The change to row {number} is undone.", row);
  });
}

/** Save what was typed, and then do some work. */
const leaving = (work) => step(async () => (await keepTyping(), await work()));

export const saveTyping = () => leaving(() => {});
export const showRow = (id) => leaving(() => moveTo(id));
const move = (direction) => leaving(() => goOn(direction));
const reload = (focus) => leaving(async () => (await queue.load()) && moveTo(queue.first(), { focus }));

function searchSoon() {
  clearTimeout(searchTimer);
  searchTimer = setTimeout(() => reload(false), SEARCH_MILLISECONDS);
}

$("accept").onclick = accept;
$("skip").onclick = () => move(1);
$("previous").onclick = () => move(-1);
$("undo").onclick = undo;
$("reopen").onclick = () => step(() => save(null));
$("previousPage").onclick = () => leaving(() => queue.firstOfPage(-1) && moveTo(queue.firstOfPage(-1), { focus: false }));
$("nextPage").onclick = () => leaving(() => queue.firstOfPage(1) && moveTo(queue.firstOfPage(1), { focus: false }));
$("view").onchange = () => reload(false);
$("search").oninput = (event) => event.isComposing || searchSoon();
$("search").addEventListener("compositionend", searchSoon);
listenToKeys({ accept, move, undo });
addEventListener("beforeunload", (event) => {
  if (isTyped() && !$("project").hidden) event.preventDefault();
});
