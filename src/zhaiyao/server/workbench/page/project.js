// A project's screen: its progress, its buttons, and keeping them current.
import { Problem, call } from "../static/api.js";
import { $, element, showCautions } from "../static/dom.js";
import { _, ngettext } from "../static/i18n.js";
import { barParts, countDone, tally } from "./counts.js";
import { goTo, linkTo, note } from "./place.js";
import { explain, reporting } from "./problems.js";
import { showQuality } from "./quality.js";
import { focusSummary, openReview, saveTyping, statusChanged } from "./review.js";
import { chooseTeacher } from "./teacher.js";

const BUSY_MILLISECONDS = 500; // between two looks at the project
const IDLE_MILLISECONDS = 4000;
const DOWNLOAD_SECONDS = 600;
const STEPS = ["preparing", "training", "scoring", "writing"]; // until review can begin
const STAGES = {
  preparing: _("Getting ready…"),
  training: _("Learning from the summaries…"),
  scoring: _("Testing what it has learned…"),
  writing: _("Writing the first summaries…"),
  filling: _("Writing the other rows. You can start checking."),
  teaching: _("The teacher is writing…"),
};

const commands = reporting($("problem"));
const downloading = reporting($("problem"), [$("download")]);
let current = null; // { id, path, sheet, signal }
let timer;
let looks = 0;
let isLost = false; // whether the last look failed

export async function showProject(at, signal) {
  const path = `api/projects/${at.project}`;
  const status = await call(path, { signal });
  const sheet = (status.sheets.find(({ id }) => id === Number(at.sheet)) ?? status.sheets.at(-1))?.id;
  if (!sheet) return goTo({});
  current = { id: at.project, path, sheet, signal };
  note({ sheet, teach: null });
  signal.addEventListener("abort", () => clearTimeout(timer));
  $("addSheet").href = linkTo({ project: at.project, add: 1 });
  $("warnings").replaceChildren();
  $("project").hidden = false;
  draw(status);
  await openReview({ ...current, onSaved: refresh }, at, status);
  if (at.teach) askTeacher();
}

const askTeacher = () => chooseTeacher({ ...current, onStarted: refresh });

/** Look at the project again. Another window, or the running job, may have changed it. */
async function refresh() {
  const { path, signal } = current;
  const look = ++looks;
  clearTimeout(timer);
  try {
    const status = await call(path, { signal, timeout: 30 });
    if (look !== looks) return;
    if (isLost) $("problem").hidden = true;
    isLost = false;
    draw(status);
    statusChanged(status);
  } catch (error) {
    if (signal.aborted || look !== looks) return;
    if (!(error instanceof Problem)) throw error;
    Object.assign($("problem"), { textContent: explain(error), hidden: false });
    isLost = true;
    timer = setTimeout(refresh, IDLE_MILLISECONDS);
  }
}

function draw(status) {
  const { sheets, rounds, job } = status;
  const sheet = sheets.find(({ id }) => id === current.sheet);
  $("title").textContent = sheet.name;
  $("sheets").hidden = sheets.length < 2;
  if ($("sheets").dataset.shown !== `${current.id} ${sheets.length}`) {
    $("sheets").dataset.shown = `${current.id} ${sheets.length}`;
    $("sheets").replaceChildren(...sheets.map(({ id, name }) => new Option(name, id)));
  }
  if (document.activeElement !== $("sheets")) $("sheets").value = sheet.id;
  $("tally").replaceChildren(element("b", {}, tally([sheet])), ...countKeys(sheet.counts));
  $("bar").replaceChildren(...barParts([sheet]));
  drawJob(job);

  const latest = rounds.findLast((round) => !round.teacher);
  const fresh = latest ? countDone(sheets) - latest.examples : 0;
  $("train").textContent = !latest
    ? _("Train and fill in")
    : fresh > 0
      ? ngettext("Train again with {count:,} new row", "Train again with {count:,} new rows", fresh)
      : _("Train again");
  $("train").disabled = $("teach").disabled = Boolean(job?.running) && job.stage !== "filling";
  $("resume").hidden = !latest || !sheet.pending || Boolean(job?.running);
  $("resume").textContent = ngettext("Write the remaining row", "Write the remaining {count:,} rows", sheet.pending);
  showQuality(status, sheet);
  clearTimeout(timer);
  timer = setTimeout(refresh, job?.running ? BUSY_MILLISECONDS : IDLE_MILLISECONDS);
}

function countKeys(counts) {
  const texts = {
    labelled: _("{count:,} came with the table", { count: counts.labelled }),
    accepted: _("{count:,} accepted", { count: counts.accepted }),
    edited: _("{count:,} edited", { count: counts.edited }),
  };
  const shown = Object.keys(texts).filter((state) => counts[state]);
  return shown.map((state) => element("span", { className: "soft" }, element("i", { className: `dot ${state}` }), texts[state]));
}

function drawJob(job) {
  $("job").hidden = !job?.running;
  Object.assign($("jobProblem"), { textContent: job?.error ?? "", hidden: !job?.error });
  $("jobNote").textContent = job && !job.running ? afterword(job) : "";
  if (!job?.running) return;
  if ($("stage").textContent !== STAGES[job.stage]) $("stage").textContent = STAGES[job.stage];
  const step = STEPS.indexOf(job.stage) + 1;
  const notes = [step && _("step {step} of {steps}", { step, steps: STEPS.length }), timeLeft(job.seconds_left)];
  $("timeLeft").textContent = notes.filter(Boolean).join(" · ");
  $("cancel").textContent = job.stage === "filling" ? _("Pause") : _("Cancel");
  if (job.done === null) $("progress").removeAttribute("value");
  else $("progress").value = job.done;
}

function afterword({ stage, cancelled, error, failed }) {
  if (stage !== "teaching") return cancelled && stage !== "filling" ? _("Cancelled. The model and the summaries are as they were.") : "";
  if (cancelled || error) return _("Any rows that the teacher finished are kept. Ask it again for the others.");
  if (failed) return _("The teacher has finished, but gave no summary for {failed:,} of the rows. Correct its rows as you like, and then train.", { failed });
  return _("The teacher has finished. Correct its rows as you like, and then train.");
}

function timeLeft(seconds) {
  if (seconds === null) return "";
  return seconds < 90
    ? _("about {count} s left", { count: Math.max(Math.round(seconds), 1) })
    : _("about {count} min left", { count: Math.round(seconds / 60) });
}

function command(request) {
  return commands.run(async () => {
    await call(`${current.path}/job`, request);
    focusSummary();
    await refresh();
  });
}

async function download() {
  $("warnings").replaceChildren(element("p", { className: "soft" }, _("Preparing the file…")));
  const { name, file, warnings } = await call(`${current.path}/sheets/${current.sheet}/file`, { timeout: DOWNLOAD_SECONDS }).finally(() =>
    $("warnings").replaceChildren(),
  );
  const text = atob(file);
  const bytes = new Uint8Array(text.length).map((unused, i) => text.charCodeAt(i));
  const href = URL.createObjectURL(new Blob([bytes], { type: "application/octet-stream" }));
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
  showCautions($("warnings"), warnings);
}

$("train").onclick = async () => (await saveTyping()) && command({ json: { sheet: current.sheet, action: "train" } });
$("teach").onclick = async () => (await saveTyping()) && askTeacher();
$("resume").onclick = () => command({ json: { sheet: current.sheet, action: "fill" } });
$("cancel").onclick = () => command({ method: "DELETE" });
$("download").onclick = async () => (await saveTyping()) && downloading.run(download);
$("sheets").onchange = async () => (await saveTyping()) && goTo({ project: current.id, sheet: $("sheets").value });
for (const link of [$("back"), $("addSheet")]) {
  link.onclick = async (event) => {
    if ($("project").hidden || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    if (await saveTyping()) location.hash = link.hash;
  };
}
