// A table's first rows, with controls for its sheet, header row, encoding and columns.
import { element, field } from "./dom.js";
import { _ } from "./i18n.js";

const HEADER_ROWS = 30; // in the menu
const NO_HEADER = "none";
const BINARY_FILE = /\.(xls[xmb]?|ods|parquet)$/i;
const ENCODINGS = { "utf-8": "UTF-8", gb18030: "GBK / GB18030", big5: "Big5", "utf-16": "UTF-16", cp1252: "Windows-1252" };

/**
 * Return `{ element, reset, clear, show, readOptions, columns }`. It calls no route itself.
 *
 * `onReread()` is called when the sheet, header row or encoding changes: fetch a preview with
 * `readOptions()`, and `show` it. `onColumns()` is called when the choice of columns changes.
 * With a `targetLabel`, there is also a menu for the summary column.
 */
export function tablePicker({ onReread, onColumns, targetLabel }) {
  const [sheet, header, encoding, target] = ["sheet", "headerRow", "encoding", "target"].map((id) =>
    element("select", { id }),
  );
  const heads = element("tr", { id: "columns" });
  const rows = element("tbody", { id: "rows" });
  const hint = element("p", { className: "soft", hidden: true }, _("This workbook has several sheets. Choose one."));
  const grid = element(
    "div",
    { hidden: true },
    element("h3", {}, _("Tick the columns that hold the text")),
    element("div", { className: "scroll" }, element("table", {}, element("thead", {}, heads), rows)),
    Boolean(targetLabel) && element("div", { className: "row" }, field(targetLabel, target)),
  );
  const menus = [field(_("Sheet"), sheet), field(_("Header row"), header), field(_("Encoding"), encoding)];
  const root = element("div", { className: "picker", hidden: true }, element("div", { className: "row" }, ...menus), hint, grid);
  let chosen = {}; // what the user set, while the rest is detected
  let source = []; // column numbers: those that were recognised, and then in the order of ticking

  /** Start on a new file. `options` are earlier `readOptions()`, to start from. */
  function reset(fileName, options = {}) {
    chosen = { ...options };
    sheet.parentNode.hidden = true;
    header.parentNode.hidden = false;
    encoding.parentNode.hidden = BINARY_FILE.test(fileName);
    fill(encoding, [["", _("Automatic")], ...Object.entries(ENCODINGS)], chosen.encoding ?? "");
    fillHeader("");
    clear();
    root.hidden = false;
  }

  /** Hide the rows. The menus stay, as they may be the remedy if the file cannot be read. */
  function clear() {
    grid.hidden = hint.hidden = true;
    source = [];
  }

  /** Show a `TablePreview`. */
  function show(preview) {
    const names = preview.sheet ? preview.sheets : ["", ...preview.sheets];
    fill(sheet, names.map((name) => [name, name]), preview.sheet ?? "");
    sheet.parentNode.hidden = preview.sheets.length < 2;
    header.parentNode.hidden = !preview.is_grid || !preview.rows;
    encoding.parentNode.hidden ||= preview.sheets.length > 0;
    fillHeader(preview.header_row ?? NO_HEADER);
    source = [...preview.source];
    const numbered = preview.columns.map((name, i) => [i + 1, name]);
    fill(target, [["", _("None yet")], ...numbered], preview.target[0] ?? "");
    heads.replaceChildren(...numbered.map(([number, name]) => head(number, name)));
    const cells = (row) => row.map((text) => element("td", {}, text));
    rows.replaceChildren(...preview.first_rows.map((row) => element("tr", {}, ...cells(row))));
    grid.hidden = !preview.rows;
    hint.hidden = preview.rows > 0;
    markColumns();
  }

  function fillHeader(value) {
    const numbers = Array.from({ length: Math.max(HEADER_ROWS, Number(value) || 0) }, (unused, i) => i + 1);
    const choices = [[NO_HEADER, _("No header")], ...numbers.map((number) => [number, _("Row {number}", { number })])];
    fill(header, value ? choices : [["", _("Automatic")], ...choices], value);
  }

  function head(number, name) {
    const box = element("input", { type: "checkbox", value: number });
    box.onchange = () => {
      source = box.checked ? [...source, number] : source.filter((each) => each !== number);
      if (source.includes(Number(target.value))) target.value = "";
      markColumns();
      onColumns?.();
    };
    return element("th", {}, element("label", {}, box, ` ${name}`));
  }

  function markColumns() {
    for (const box of heads.querySelectorAll("input")) box.checked = source.includes(Number(box.value));
    for (const row of [heads, ...rows.children]) {
      for (const [i, cell] of [...row.children].entries()) {
        cell.className = source.includes(i + 1) ? "source" : i + 1 === Number(target.value) ? "target" : "";
      }
    }
  }

  function reread(options) {
    chosen = options;
    clear();
    onReread();
  }

  sheet.onchange = () => reread({ sheet: sheet.value || null });
  encoding.onchange = () => reread({ ...chosen, encoding: encoding.value || null });
  header.onchange = () =>
    reread({ ...chosen, header: header.value === NO_HEADER ? false : null, header_row: Number(header.value) || null });
  target.onchange = () => {
    source = source.filter((number) => number !== Number(target.value));
    markColumns();
    onColumns?.();
  };

  return {
    element: root,
    reset,
    clear,
    show,
    /** Return any of `sheet`, `encoding`, `header` and `header_row` that the user set. */
    readOptions: () => ({ ...chosen }),
    /** Return the numbers of the columns, from 1. `target` is null if there is none. */
    columns: () => ({ source: [...source], target: Number(target.value) || null }),
  };
}

function fill(menu, choices, value) {
  menu.replaceChildren(...choices.map(([key, label]) => new Option(label, key)));
  menu.value = value;
}
