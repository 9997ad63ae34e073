// The first screen: a place to drop a file, and the list of projects.
import { call } from "../static/api.js";
import { $, element } from "../static/dom.js";
import { _, joinList, language } from "../static/i18n.js";
import { barParts, tally } from "./counts.js";
import { goTo, linkTo } from "./place.js";
import { reporting } from "./problems.js";
import { uploadZone } from "./setup.js";

const work = reporting($("problem"), [$("sample")]);

export async function showHome(at, signal) {
  await listProjects(signal);
  $("setupDrop").replaceChildren();
  $("homeDrop").replaceChildren(uploadZone(work));
  $("home").hidden = false;
}

async function listProjects(signal) {
  const { folder, projects } = await call("api/projects", { signal });
  $("projects").replaceChildren(...projects.map(projectItem));
  $("folder").textContent = _("They are saved in {folder}.", { folder });
  $("projectsCard").hidden = !projects.length;
}

function projectItem({ id, changed, sheets, problem }) {
  const name = joinList(sheets.map((sheet) => sheet.name)) || id;
  const date = new Date(1000 * changed).toLocaleString(language, { dateStyle: "medium", timeStyle: "short" });
  const title = sheets.length ? element("a", { href: linkTo({ project: id }) }, name) : element("b", {}, name);
  return element(
    "li",
    {},
    element("div", {}, title, element("span", { className: "soft" }, problem ?? `${tally(sheets)} · ${date}`)),
    element("div", { className: "bar" }, ...barParts(sheets)),
    element("button", { className: "plain small", onclick: () => askToDelete(id, name) }, _("Delete")),
  );
}

function askToDelete(id, name) {
  $("confirmTitle").textContent = _("Delete {name}?", { name });
  $("reallyDelete").onclick = () =>
    work.run(async () => {
      await call(`api/projects/${id}`, { method: "DELETE" });
      await listProjects();
    });
  $("confirm").showModal();
}

$("sample").onclick = () => work.run(async () => goTo(await call("api/sample", { method: "POST" })));
