// The review's keys. None is a plain letter, and none acts while an input method is composing.
import { $ } from "../static/dom.js";
import { discardTyping, isTyped, useAlternative, useSelection } from "./editor.js";
import { moveSelection } from "./selecting.js";

const COMPOSING = 229; // Safari ends a composition before it sends the key that ended it

export function listenToKeys({ accept, move, undo }) {
  /** Act on a key, and return whether it was one of ours. */
  function handle(event) {
    const { key, code, target, altKey, shiftKey, repeat } = event;
    const isCommand = event.ctrlKey || event.metaKey;
    const act = (action) => (action(), true);
    if (altKey && !isCommand) {
      if (key === "ArrowDown" || key === "ArrowUp") return target !== $("view") && act(() => move(key === "ArrowDown" ? 1 : -1));
      return /^Digit[1-9]$/.test(code) && act(() => useAlternative(Number(code.at(-1))));
    }
    if (target === $("search")) return key === "Enter" && act(() => $("summary").focus());
    if (isCommand && key.toLowerCase() === "z" && !shiftKey) {
      if (!isTyped()) return act(() => repeat || undo());
      return target !== $("summary") && act(() => ($("summary").focus(), document.execCommand("undo")));
    }
    if (target === $("source")) {
      if (key === "Escape") return act(() => $("summary").focus());
      return key === "Enter" ? act(() => (isCommand ? accept() : useSelection(shiftKey))) : !isCommand && moveSelection(event);
    }
    if (target !== $("summary") && target !== document.body) return false;
    if (key === "Escape") return act(() => (discardTyping(), ($("saveProblem").hidden = true)));
    return key === "Enter" && !shiftKey && act(() => repeat || accept()); // a held key reads nothing
  }

  document.addEventListener("keydown", (event) => {
    if ($("project").hidden || document.querySelector("dialog[open]")) return;
    if (event.isComposing || event.keyCode === COMPOSING || !event.key) return;
    if (handle(event)) event.preventDefault();
  });
}
