// One text, and its result.
import { activity } from "../static/activity.js";
import { call, Problem } from "../static/api.js";
import { $, element } from "../static/dom.js";
import { _, ngettext } from "../static/i18n.js";
import { legend, showTrace } from "../static/trace.js";
import { readConstraints } from "./constraints.js";
import { askForKey, refreshModel } from "./model.js";

const ALTERNATIVES = 3;
const TYPED = ["text", "textShortest", "textLongest", "textKeep"];

const predicting = activity({ notice: $("problem"), buttons: [$("go")], cancel: $("cancel"), onProblem: askForKey });

function clearResult() {
  $("result").hidden = true;
  $("empty").hidden = false;
}

async function predict(signal) {
  clearResult();
  $("modelChanged").hidden = true;
  const model = await refreshModel(signal);
  if (!$("text").value.trim()) throw new Problem(_("Enter a text first."));
  const seed = model.task === "lm" ? { seed: Math.floor(Math.random() * 2 ** 31) } : {};
  const json = { texts: [$("text").value], n_best: ALTERNATIVES, trace: true, ...seed, ...readConstraints("text") };
  const { source, outputs } = (await call("v1/predict", { json, signal })).details[0];
  if (!outputs.length) throw new Problem(_("The model gave no result for this text."));

  const buttons = outputs.map((output) => {
    const button = element("button", { className: "plain text" }, output.text);
    button.onclick = () => {
      for (const each of buttons) each.ariaPressed = each === button;
      showOutput(model, output, source);
    };
    return button;
  });
  $("alternatives").replaceChildren(...buttons);
  buttons[0].click();
  $("others").hidden = outputs.length < 2;
  $("origin").hidden = model.task === "lm";
  $("result").hidden = false;
  $("empty").hidden = true;
  $("answer").scrollIntoView({ block: "nearest" });
}

function showOutput({ task }, output, source) {
  if (task === "lm") showContinuation(output.text, source);
  else showOrigins(output.parts, source, task === "translate");
  const facts = [
    output.unit === "char"
      ? ngettext("{count:,} character", "{count:,} characters", output.length)
      : ngettext("{count:,} word", "{count:,} words", output.length),
    task !== "lm" && "confidence" in output && _("Confidence {share:.0%}", { share: output.confidence }),
  ];
  $("facts").replaceChildren(task === "summarize" ? legend() : "", facts.filter(Boolean).join(" · "));
  $("reasons").replaceChildren(...output.notes.map((note) => element("li", {}, note)));
  $("review").hidden = !output.notes.length;
}

function showContinuation(text, beginning) {
  const given = text.startsWith(beginning) ? beginning : ""; // a tokenizer may have respaced it
  $("output").className = "text";
  $("output").replaceChildren(element("span", { className: "given" }, given), text.slice(given.length));
}

function showOrigins(parts, source, isTranslation) {
  const hint = isTranslation
    ? _("Point at the translation to see where the model was looking")
    : _("Point at the result to see where it came from");
  const onPoint = (part, hasOrigin) => {
    $("originLabel").textContent = part && !hasOrigin ? _("The model wrote “{text}” itself", part) : hint;
  };
  showTrace({ outputBox: $("output"), sourceBox: $("source"), source, parts, isTranslation, onPoint });
}

$("ask").onsubmit = (event) => {
  event.preventDefault();
  predicting.run(predict);
};
document.addEventListener("modelchange", clearResult);

// What was typed outlasts the reload of a switch of language, and is not stored beyond it.
document.addEventListener("languageswitch", () => {
  sessionStorage.setItem("typed", JSON.stringify(TYPED.map((id) => [id, $(id).value])));
});
for (const [id, value] of JSON.parse(sessionStorage.getItem("typed") ?? "[]")) $(id).value = value;
sessionStorage.removeItem("typed");
