// The model that the server has now, and the words of the page that depend on it.
import { call } from "../static/api.js";
import { $, showNotice } from "../static/dom.js";
import { _, pgettext } from "../static/i18n.js";

const TIMEOUT_SECONDS = 15;

const LABELS = {
  summarize: {
    title: pgettext("page title", "Summarize"),
    textLabel: pgettext("page", "Text"),
    go: pgettext("button", "Summarize"),
    outputLabel: pgettext("page", "Summary"),
    textLengths: _("A summary's length counts characters of Chinese, or words."),
  },
  translate: {
    title: pgettext("page title", "Translate"),
    textLabel: pgettext("page", "Text"),
    go: pgettext("button", "Translate"),
    outputLabel: pgettext("page", "Translation"),
    textLengths: _("A translation's length counts characters of Chinese, or words."),
  },
  lm: {
    title: pgettext("page title", "Continue a text"),
    textLabel: pgettext("page", "Beginning"),
    go: pgettext("button", "Continue the text"),
    outputLabel: pgettext("page", "Continuation"),
    textLengths: _("The length counts the characters of Chinese, or the words, that are added."),
  },
};

let current = null;

/**
 * Ask the server for its model, and return it. If that is not the one that the page knew, say so,
 * and send the document the event "modelchange".
 */
export async function refreshModel(signal) {
  const model = await call("v1/model", { signal, timeout: TIMEOUT_SECONDS });
  $("unlock").hidden = $("serverProblem").hidden = true;
  if (model.id !== current?.id) {
    $("model").textContent = `zhaiyao · ${model.name}`;
    showLabels(model.task);
    if (current) {
      document.dispatchEvent(new Event("modelchange"));
      showNotice($("modelChanged"), _("The server now has another model: {name}.", { name: model.name }));
    }
    current = model;
  }
  return model;
}

/** If a problem is that the key is missing or no longer right, ask for it and return true. */
export function askForKey(problem) {
  if (problem.status !== 401) return false;
  $("unlock").hidden = false;
  $("key").focus();
  return true;
}

function showLabels(task) {
  for (const [id, label] of Object.entries(LABELS[task])) $(id).textContent = label;
  $("tableLengths").textContent = LABELS[task].textLengths;
  $("text").placeholder = task === "lm" ? _("Write the first few words") : _("Paste a text here");
}

showLabels("summarize");
