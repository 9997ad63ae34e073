// Failures, in the workbench's words.
import { activity } from "../static/activity.js";
import { showNotice } from "../static/dom.js";
import { _ } from "../static/i18n.js";

export function explain(problem) {
  return problem.status === 401
    ? _("This page is not the one that the running workbench opened. Use that one, or the whole address in the workbench's window.")
    : problem.message;
}

/** Return an `activity` that shows its failures in the element `notice`. */
export function reporting(notice, buttons = []) {
  const onProblem = (problem) => (showNotice(notice, explain(problem)), true);
  return activity({ notice, buttons, onProblem });
}
