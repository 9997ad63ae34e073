// The page of `zhaiyao serve`.
import { activity } from "../static/activity.js";
import { Problem, setKey } from "../static/api.js";
import { $ } from "../static/dom.js";
import { _ } from "../static/i18n.js";
import { askForKey, refreshModel } from "./model.js";
import "./table-panel.js";
import "./text-panel.js";

const connecting = activity({ notice: $("serverProblem"), onProblem: askForKey });
const unlocking = activity({ notice: $("keyProblem"), buttons: [$("enter")] });

async function unlock(signal) {
  const key = $("key").value.trim();
  if (!key) throw new Problem(_("Enter the key."));
  if (!setKey(key)) throw new Problem(_("A key has only English letters, digits and symbols. Enter it again."));
  try {
    await refreshModel(signal);
  } catch (error) {
    throw error.status === 401 ? new Problem(_("That key is wrong. Enter it again.")) : error;
  }
  $("key").value = "";
  document.dispatchEvent(new Event("unlock"));
}

$("unlock").onsubmit = async (event) => {
  event.preventDefault();
  if (!(await unlocking.run(unlock))) $("key").select();
};

// Whoever restarts the server leaves this window to do so.
addEventListener("focus", () => refreshModel().catch(() => {}));
connecting.run(refreshModel);
