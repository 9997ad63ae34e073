// Choosing a teacher. Nothing is sent to it before the user has seen what would go where.
import { call } from "../static/api.js";
import { $ } from "../static/dom.js";
import { _, ngettext } from "../static/i18n.js";
import { reporting } from "./problems.js";

const work = reporting($("teacherProblem"), [$("planLesson"), $("startLesson")]);
let project, lesson;

/** Open the dialog for a sheet. `onStarted()` is called once the teacher is at work. */
export function chooseTeacher(opened) {
  project = opened;
  $("teacherProblem").hidden = true;
  forgetPlan();
  $("teacherDialog").showModal();
}

/** A plan holds only for the choices that it was made from. */
function forgetPlan() {
  work.stop();
  lesson = null;
  const isRemote = $("teacherKind").value === "llm";
  $("remoteTeacher").hidden = !isRemote;
  $("teacherName").placeholder = isRemote ? "qwen3:8b" : _("A model's folder, or hf:NAME");
  $("teacherRows").disabled = $("teacherTask").value === "all";
  $("lesson").hidden = $("startLesson").hidden = true;
  $("planLesson").hidden = false;
}

async function plan(signal) {
  const name = $("teacherName").value.trim();
  const teacher =
    $("teacherKind").value === "llm"
      ? { model: `llm:${name.replace(/^llm:/, "")}`, url: $("teacherUrl").value.trim(), key: $("teacherKey").value, instruction: $("instruction").value.trim() }
      : { model: name };
  const count = $("teacherRows").disabled ? null : Number($("teacherRows").value);
  const { rows, examples, sending } = await call(`${project.path}/sheets/${project.sheet}/lesson`, { json: { teacher, count }, signal });
  lesson = { teacher, rows, examples };
  $("lesson").textContent = sending?.text ?? ngettext("The teacher will write {count:,} row on this computer. No row is sent anywhere.", "The teacher will write {count:,} rows on this computer. No row is sent anywhere.", rows.length);
  $("lesson").className = sending && !sending.is_local ? "caution" : "assurance";
  $("startLesson").textContent = sending ? _("Send to {host}", sending) : _("Start");
  $("lesson").hidden = $("startLesson").hidden = false;
  $("planLesson").hidden = true;
  $("lesson").scrollIntoView({ block: "nearest" });
}

$("teacherForm").oninput = forgetPlan;
$("teacherForm").onsubmit = (event) => {
  event.preventDefault();
  if (!lesson) work.run(plan);
};
$("startLesson").onclick = () =>
  work.run(async () => {
    await call(`${project.path}/job`, { json: { sheet: project.sheet, lesson } });
    $("teacherDialog").close();
    project.onStarted();
  });
$("closeTeacher").onclick = () => $("teacherDialog").close();
$("teacherDialog").onclose = () => {
  $("teacherKey").value = "";
  forgetPlan();
};
