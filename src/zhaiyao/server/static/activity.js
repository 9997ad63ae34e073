// The state of a panel that waits for the server: its buttons, its Cancel, and its error.
import { Problem } from "./api.js";
import { showNotice } from "./dom.js";
import { _ } from "./i18n.js";

/**
 * Return `{ run, stop }`. `run(work)` stops any earlier work, calls `work(signal)`, and resolves to
 * whether that succeeded. Meanwhile the `buttons` are disabled and the button `cancel` is shown.
 * A failure is shown in the element `notice`, unless `onProblem(problem)` returns true.
 */
export function activity({ notice, buttons = [], cancel, onProblem }) {
  let current = null;
  const stop = () => current?.abort();

  function setBusy(isBusy) {
    for (const button of buttons) button.disabled = isBusy;
    if (cancel) cancel.hidden = !isBusy;
  }

  async function run(work) {
    stop();
    const controller = (current = new AbortController());
    const focused = document.activeElement;
    showNotice(notice);
    setBusy(true);
    try {
      await work(controller.signal);
      return true;
    } catch (error) {
      if (controller.signal.aborted) return false;
      if (!(error instanceof Problem)) {
        reportError(error);
        showNotice(notice, _("Something went wrong in the page. Reload it, and try again."));
      } else if (!onProblem?.(error)) showNotice(notice, error.message);
      return false;
    } finally {
      if (current === controller) {
        // A button loses the focus when it is disabled or hidden.
        const lostFocus = [document.body, cancel].includes(document.activeElement);
        setBusy(false);
        if (lostFocus && buttons.includes(focused)) focused.focus({ preventScroll: true });
      }
    }
  }

  if (cancel) cancel.onclick = stop;
  return { run, stop };
}
