// A whole spreadsheet: its preview, its progress and its download.
import { activity } from "../static/activity.js";
import { call, Problem, stream } from "../static/api.js";
import { $, showCautions } from "../static/dom.js";
import { dropZone, readFile } from "../static/drop-zone.js";
import { _, ngettext } from "../static/i18n.js";
import { tablePicker } from "../static/table-picker.js";
import { readConstraints } from "./constraints.js";
import { askForKey, refreshModel } from "./model.js";

const SILENT_SECONDS = 600; // between two reports of progress, which a large model makes slowly

const working = activity({
  notice: $("tableProblem"),
  buttons: [$("fill")],
  cancel: $("tableCancel"),
  onProblem: askForKey,
});
const picker = tablePicker({ onReread: () => working.run(preview) });
let file = null;
let rows = 0;
let isUnsaved = false; // whether leaving the page would lose a run or its result

function clearResult() {
  isUnsaved = false;
  $("download").hidden = $("progress").hidden = true;
  $("count").textContent = ngettext("{count:,} row", "{count:,} rows", rows);
  $("warnings").replaceChildren();
}

async function upload(signal, fields) {
  return { body: await readFile(file), query: { name: file.name, ...picker.readOptions(), ...fields }, signal };
}

async function preview(signal) {
  $("tableRun").hidden = true;
  clearResult();
  const table = await call("v1/tables/preview", await upload(signal));
  picker.show(table);
  rows = table.rows;
  clearResult();
  $("tableRun").hidden = !rows;
}

async function fill(signal) {
  clearResult();
  const { source } = picker.columns();
  if (!source.length) throw new Problem(_("Tick the columns that hold the text"));
  await refreshModel(signal);
  const request = await upload(signal, { source, confidence: true, ...readConstraints("table") });
  isUnsaved = true;
  try {
    for await (const event of stream("v1/tables/predict", { ...request, timeout: SILENT_SECONDS })) {
      Object.assign($("progress"), { hidden: false, max: event.total, value: event.done });
      $("count").textContent = _("{done:,} of {total:,} rows", event);
      if (event.file) offer(event);
    }
    if ($("download").hidden) throw new Problem(_("The server stopped before it finished. Try again."));
  } catch (error) {
    clearResult();
    throw error;
  }
}

function offer({ name, file: base64, warnings = [] }) {
  const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  URL.revokeObjectURL($("download").href);
  const href = URL.createObjectURL(new Blob([bytes], { type: "application/octet-stream" }));
  Object.assign($("download"), { href, download: name, hidden: false });
  showCautions($("warnings"), warnings.map(({ message }) => message));
}

function choose(chosen) {
  file = chosen;
  picker.reset(file.name);
  working.run(preview);
}

$("chooser").append(dropZone(choose), picker.element);
$("fill").onclick = () => working.run(fill);
$("download").onclick = () => {
  isUnsaved = false;
};
document.addEventListener("unlock", () => file && $("tableRun").hidden && working.run(preview));
addEventListener("beforeunload", (event) => isUnsaved && event.preventDefault());
