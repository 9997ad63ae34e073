// Takes the key from the address, and shows the screen that the address names.
import { Problem, setKey } from "../static/api.js";
import { $, showNotice } from "../static/dom.js";
import { _ } from "../static/i18n.js";
import { showHome } from "./home.js";
import { note, place } from "./place.js";
import { explain } from "./problems.js";
import { showProject } from "./project.js";
import { showSetup } from "./setup.js";

const SCREENS = { home: showHome, setup: showSetup, project: showProject };
let visit = new AbortController();

/** The key is stored for this port alone, so that a second tab has it. It dies with the server. */
function takeKey() {
  const { key } = place();
  if (key) localStorage.setItem("key", key);
  setKey(localStorage.getItem("key") ?? "");
  note({ key: null });
}

async function show() {
  takeKey();
  visit.abort();
  const { signal } = (visit = new AbortController());
  const at = place();
  const name = at.upload || at.add ? "setup" : at.project ? "project" : "home";
  for (const id of Object.keys(SCREENS)) $(id).hidden = true;
  document.body.dataset.screen = name;
  $("title").textContent = _("Summary workbench");
  $("tagline").hidden = name !== "home";
  $("back").hidden = name === "home";
  showNotice($("problem"));
  try {
    await SCREENS[name](at, signal);
  } catch (error) {
    if (signal.aborted) return;
    if (!(error instanceof Problem)) throw error;
    showNotice($("problem"), explain(error));
  }
}

// A file that misses the drop zone must not replace the page.
for (const type of ["dragover", "drop"]) {
  addEventListener(type, (event) => {
    if (event.dataTransfer.types.includes("Files") && event.target.type !== "file") event.preventDefault();
  });
}
addEventListener("hashchange", show);
show();
