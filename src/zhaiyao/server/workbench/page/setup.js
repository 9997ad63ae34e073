// From a dropped file to a sheet of a project: its preview, its columns, and what is wrong with it.
import { call } from "../static/api.js";
import { $, element } from "../static/dom.js";
import { dropZone, readFile } from "../static/drop-zone.js";
import { _, ngettext } from "../static/i18n.js";
import { tablePicker } from "../static/table-picker.js";
import { countDone } from "./counts.js";
import { goTo, linkTo } from "./place.js";
import { reporting } from "./problems.js";

const MAX_MEGABYTES = 100; // MAX_FILE in uploads.py
const MIN_EXAMPLES = 2;

const reading = reporting($("setupProblem"));
const starting = reporting($("setupProblem"), [$("begin"), $("beginTraining"), $("beginTeaching")]);
const picker = tablePicker({ onReread: preview, onColumns: () => reading.run(check), targetLabel: _("Summary column") });
let upload, project;
let hasModel = false;

$("picker").append(picker.element);

/** Return a drop zone that uploads its file as the activity `work`, and then shows it here. */
export function uploadZone(work, project) {
  const send = async (file) => call("api/files", { body: await readFile(file, MAX_MEGABYTES), query: { name: file.name } });
  return dropZone((file) => work.run(async () => goTo({ project, ...(await send(file)) })), MAX_MEGABYTES);
}

export async function showSetup(at, signal) {
  ({ upload, project } = at);
  signal.addEventListener("abort", reading.stop);
  const { name } = upload ? await call(`api/uploads/${upload}`, { signal }) : {};
  hasModel = Boolean(project && (await call(`api/projects/${project}`, { signal })).model);
  $("fileName").textContent = name ?? _("Add another table to the project");
  $("leaveSetup").href = linkTo({ project });
  $("begin").textContent = hasModel ? _("Fill in with the saved model") : _("Train and fill in");
  $("begin").hidden = $("picker").hidden = !upload;
  $("setupDrop").hidden = Boolean(upload);
  $("setupProblem").hidden = true;
  $("setup").hidden = false;
  if (upload) {
    picker.reset(name);
    preview();
  } else {
    showPlan(_("Such as next week's. The project's model fills it in, and goes on learning from all its tables."));
    $("homeDrop").replaceChildren();
    $("setupDrop").replaceChildren(uploadZone(reading, project));
  }
}

const choice = () => ({ project, ...picker.readOptions(), ...picker.columns() });

function showPlan(text) {
  $("plan").textContent = text;
  $("findings").replaceChildren();
  $("begin").disabled = $("beginTraining").hidden = $("beginTeaching").hidden = true;
}

async function preview() {
  const message = _("Reading the file…");
  showPlan(message);
  await reading.run(async (signal) => {
    const table = await call(`api/uploads/${upload}/preview`, { json: choice(), signal });
    picker.show(table);
    await (table.rows ? check(signal) : showPlan(""));
  });
  if (!$("setupProblem").hidden) showPlan("");
}

async function check(signal) {
  if (!picker.columns().source.length) return showPlan(_("Tick the columns that hold the text"));
  showPlan(_("Checking the rows…"));
  const { counts, findings } = await call(`api/uploads/${upload}/check`, { json: choice(), signal }).catch((error) => {
    if (!signal.aborted) showPlan("");
    throw error;
  });
  const [done, open] = [countDone([{ counts }]), counts.open ?? 0];
  $("plan").textContent = plan(done, open);
  $("findings").replaceChildren(...findings.map(({ text, serious }) => element("p", { className: serious ? "caution" : "soft" }, text)));
  $("begin").disabled = false;
  $("beginTraining").hidden = !(hasModel && done);
  $("beginTeaching").hidden = hasModel || !open;
}

function plan(done, open) {
  if (hasModel) return ngettext("The saved model will write {count:,} summary.", "The saved model will write {count:,} summaries.", open);
  if (!open) return _("Every row has a summary. The model will learn from them, and can then fill in another table.");
  if (done < MIN_EXAMPLES) {
    return _("There are no summaries to learn from yet, so the starter model will write these {open:,}. Your corrections then teach it.", { open });
  }
  return _("The model will learn from the {done:,} rows that have a summary, and write the other {open:,}.", { done, open });
}

/** Add the sheet, and start an action on it. With none, go on to choose a teacher. */
function begin(action) {
  starting.run(async () => {
    const added = await call(`api/uploads/${upload}/sheet`, { json: choice() });
    try {
      if (action) await call(`api/projects/${added.project}/job`, { json: { sheet: added.sheet, action } });
    } finally {
      location.replace(linkTo({ ...added, teach: !action })); // the sheet is saved, and going back must not add it again
    }
  });
}

$("begin").onclick = () => begin(hasModel ? "fill" : "train");
$("beginTraining").onclick = () => begin("train");
$("beginTeaching").onclick = () => begin(null);
