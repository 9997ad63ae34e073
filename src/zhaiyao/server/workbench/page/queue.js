// The list of rows beside the editor: its filter, its search and its pages.
// It holds the ids that matched when it was loaded, so a row stays in its place once it is checked.
import { call } from "../static/api.js";
import { $, element } from "../static/dom.js";
import { _ } from "../static/i18n.js";

const PAGE_ROWS = 20;
const VIEWS = {
  open: _("To check"),
  flagged: _("To check, with a warning"),
  unsure: _("To check, least confident first"),
  teacher: _("To check, by the teacher"),
  checked: _("Checked"),
  edited: _("Edited"),
  labelled: _("Came with the table"),
  all: _("All rows"),
};

$("view").replaceChildren(...Object.entries(VIEWS).map(([view, name]) => new Option(name, view)));

/** `onPick(id)` is called when a row is clicked. */
export function rowQueue({ path, sheet, signal }, onPick) {
  let ids = [];
  let page = 0;
  let selected = null;
  let hasMoved = false; // whether the selection has, since the last drawing
  let [loads, draws] = [0, 0];

  /** Find the rows of the filter and the search. Return false if a later call has taken over. */
  async function load() {
    const mine = ++loads;
    const query = { view: $("view").value, search: $("search").value };
    const found = await call(`${path}/sheets/${sheet}/ids`, { query, signal });
    if (mine !== loads) return false;
    [ids, page] = [found, 0];
    return true;
  }

  /** Fetch the rows of the page again, and draw them. */
  async function draw() {
    const mine = ++draws;
    const [start, total] = [page * PAGE_ROWS, ids.length];
    const shown = ids.slice(start, start + PAGE_ROWS);
    const rows = shown.length ? await call(`${path}/rows`, { query: { ids: shown }, signal }) : [];
    if (mine !== draws) return;
    const items = rows.map(item);
    // Only what changed is replaced, so that a click or the focus on the rest is not lost.
    const same = (made, i) => (made.isEqualNode($("list").children[i]) ? $("list").children[i] : made);
    const kept = items.map(same);
    if (kept.length !== $("list").children.length) $("list").replaceChildren(...kept);
    else kept.forEach((made, i) => made.isConnected || $("list").children[i].replaceWith(made));
    $("pageNumber").textContent = total ? _("{first:,}–{last:,} of {total:,}", { first: start + 1, last: start + rows.length, total }) : "";
    $("previousPage").disabled = !page;
    $("nextPage").disabled = start + PAGE_ROWS >= total;
    if (hasMoved) reveal();
    hasMoved = false;
  }

  function item({ id, number, state, flagged, text, start }) {
    const button = element(
      "button",
      { value: id, tabIndex: -1, ariaCurrent: id === selected ? "true" : null },
      element("i", { className: `dot ${flagged ? "flagged" : state}` }),
      element("span", { className: text ? "" : "unwritten" }, text || start),
      element("small", {}, String(number)),
    );
    return element("li", {}, button);
  }

  /** Mark a row as the one in the editor, and turn to its page. */
  async function select(id) {
    selected = id;
    if (ids.includes(id)) page = Math.floor(ids.indexOf(id) / PAGE_ROWS);
    hasMoved = true;
    await draw();
  }

  /** Scroll the list, and not the page, until the selected row and the next are in view. */
  function reveal() {
    const [list, current] = [$("list"), $("list").querySelector("[aria-current]")];
    if (!current) return;
    const least = current.offsetTop + 2 * current.offsetHeight - list.clientHeight;
    list.scrollTop = Math.max(Math.min(list.scrollTop, current.offsetTop), least);
  }

  $("list").replaceChildren();
  $("list").onclick = ({ target }) => target.closest("button") && onPick(Number(target.closest("button").value));

  return {
    load,
    draw,
    select,
    has: (id) => ids.includes(id),
    first: () => ids[0],
    /** Return the id `step` places from the selected row, which is undefined past either end. */
    beside: (step) => ids[selected === null && step < 0 ? ids.length - 1 : ids.indexOf(selected) + step],
    /** Return the first id of the page `step` pages on. */
    firstOfPage: (step) => ids[(page + step) * PAGE_ROWS],
  };
}
