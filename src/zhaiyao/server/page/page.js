// Users' text reaches the page only as text nodes, never as markup.
import { word } from "./words.js";

// The comma of 1,000 separates no terms.
const TERM = /(?:(?<![A-Za-z\d.])\d{1,3}(?:,\d{3})+(?!\d)|[^;；、，|,])+/g;

const $ = (id) => document.getElementById(id);
let chinese = (localStorage.getItem("language") ?? navigator.language).startsWith("zh");
let task = "summarize";
let file = null;
let tableWork = new AbortController();

const say = (key) => word(key, task, chinese);

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function showWords() {
  document.documentElement.lang = chinese ? "zh" : "en";
  for (const each of document.querySelectorAll("[data-word]")) each.textContent = say(each.dataset.word);
  for (const each of document.querySelectorAll("[data-hint]")) each.placeholder = say(each.dataset.hint);
}

async function call(path, request = {}) {
  const headers = { ...request.headers, Authorization: `Bearer ${sessionStorage.getItem("key") ?? ""}` };
  const response = await fetch(path, { ...request, headers });
  $("unlock").hidden = response.status !== 401;
  if (!response.ok) throw new Error(response.status === 401 ? "" : (await response.json()).error.message);
  return response;
}

/** Do some work with its button disabled, and show any failure in the element `notice`. */
async function attempt(notice, button, work) {
  $(notice).hidden = true;
  $(button).disabled = true;
  try {
    await work();
  } catch (error) {
    $(notice).textContent = error instanceof TypeError ? say("offline") : error.message;
    $(notice).hidden = !error.message || error.name === "AbortError";
  }
  $(button).disabled = false;
}

function options() {
  const given = ["min_length", "max_length"].filter((key) => $(key).value);
  const keep = $("keep").value.match(TERM)?.map((term) => term.trim()).filter(Boolean) ?? [];
  return { ...Object.fromEntries(given.map((key) => [key, Number($(key).value)])), ...(keep.length && { keep }) };
}

async function showModel() {
  const model = await (await call("v1/model")).json();
  task = model.task;
  $("model").textContent = `zhaiyao · ${model.name}`;
  $("min_length").placeholder = model.decoding.min_length;
  $("max_length").placeholder = model.decoding.max_length ?? "";
  showWords();
}

// One text

async function predict() {
  const seed = task === "lm" ? { seed: Math.floor(Math.random() * 2 ** 31) } : {};
  const body = JSON.stringify({ texts: [$("text").value], n_best: 3, trace: true, ...seed, ...options() });
  const headers = { "Content-Type": "application/json" };
  const { details, unmet, warnings = [] } = await (await call("v1/predict", { method: "POST", headers, body })).json();
  const { source, outputs } = details[0];
  const buttons = outputs.map((output) => {
    const button = element("button", { className: "plain text" }, output.text);
    button.onclick = () => {
      for (const each of buttons) each.ariaPressed = each === button;
      showOutput(output, Array.from(source)); // links count code points
    };
    return button;
  });
  $("alternatives").replaceChildren(...buttons);
  buttons[0]?.click();
  $("others").hidden = outputs.length < 2;
  $("origin").hidden = task === "lm";
  $("unmet").hidden = !unmet;
  $("cut").hidden = !warnings.some(({ kind }) => kind === "cut source");
  $("result").hidden = !outputs.length;
  $("empty").hidden = outputs.length > 0;
}

function showOutput(output, source) {
  const spans = output.parts.map((part) => {
    if (!part.text.trim()) return part.text;
    const className = `${part.copied ? "copied" : "written"} ${part.not_in_source ? "new" : ""}`;
    const point = () => showSource(source, part.links);
    return element("span", { className, tabIndex: 0, onmouseenter: point, onfocus: point }, part.text);
  });
  $("output").replaceChildren(...spans);
  const label = element("data", {}, say("confidence"));
  label.dataset.word = "confidence";
  $("confidence").replaceChildren(...(output.confidence ? [label, ` ${Math.round(100 * output.confidence)}%`] : []));
  $("codes").textContent = output.not_in_source.join("  ");
  $("lacking").hidden = !output.not_in_source.length;
  showSource(source, []);
}

function showSource(source, links) {
  const most = Math.max(...links.map(([, , weight]) => weight));
  const pieces = [];
  let at = 0;
  let strongest = null;
  for (const [start, end, weight] of links) {
    const mark = element("mark", {}, source.slice(start, end).join(""));
    mark.style.setProperty("--weight", 0.1 + (0.9 * weight) / most);
    pieces.push(source.slice(at, start).join(""), mark);
    if (weight === most) strongest = mark;
    at = end;
  }
  $("source").replaceChildren(...pieces, source.slice(at).join(""));
  if (strongest) $("source").scrollTop = strongest.offsetTop - $("source").clientHeight / 2;
}

// A spreadsheet

function upload(route, fields) {
  tableWork.abort();
  tableWork = new AbortController();
  const sheet = $("sheet").value ? { sheet: $("sheet").value } : {};
  const given = Object.entries({ name: file.name, ...sheet, ...fields });
  const query = new URLSearchParams(given.flatMap(([key, values]) => [values].flat().map((v) => [key, v])));
  $("download").hidden = $("progress").hidden = true;
  $("warnings").replaceChildren();
  return call(`v1/tables/${route}?${query}`, { method: "POST", body: file, signal: tableWork.signal });
}

async function preview() {
  $("preview").hidden = true;
  const table = await (await upload("preview", {})).json();
  const names = table.sheet ? table.sheets : ["", ...table.sheets];
  $("sheet").replaceChildren(...names.map((name) => new Option(name, name, false, name === table.sheet)));
  $("sheets").hidden = table.sheets.length < 2;
  const heads = table.columns.map((name, i) => {
    const box = element("input", { type: "checkbox", value: i + 1, checked: table.source.includes(i + 1) });
    // Columns are joined in the model's own order, and then in the order that they are ticked.
    box.dataset.order = table.source.indexOf(i + 1);
    box.onchange = () => (box.dataset.order = Date.now());
    return element("th", {}, element("label", {}, box, ` ${name}`));
  });
  $("columns").replaceChildren(...heads);
  const cells = (row) => row.map((text) => element("td", {}, text));
  $("rows").replaceChildren(...table.first_rows.map((row) => element("tr", {}, ...cells(row))));
  $("count").textContent = `0 / ${table.rows.toLocaleString()}`;
  $("preview").hidden = !table.rows;
}

async function* jsonLines(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let read = await reader.read(); !read.done; read = await reader.read()) {
    const lines = read.value.split("\n");
    lines[0] = rest + lines[0];
    rest = lines.pop();
    yield* lines.map((line) => JSON.parse(line));
  }
}

async function fill() {
  const ticked = [...$("columns").querySelectorAll(":checked")].sort((a, b) => a.dataset.order - b.dataset.order);
  if (!ticked.length) throw new Error(say("columns"));
  const response = await upload("predict", { source: ticked.map((box) => box.value), confidence: true, ...options() });
  for await (const event of jsonLines(response)) {
    if (event.error) throw new Error(event.error.message);
    Object.assign($("progress"), { hidden: false, max: event.total, value: event.done });
    $("count").textContent = `${event.done.toLocaleString()} / ${event.total.toLocaleString()}`;
    if (event.file) {
      const bytes = Uint8Array.from(atob(event.file), (character) => character.charCodeAt(0));
      URL.revokeObjectURL($("download").href);
      const href = URL.createObjectURL(new Blob([bytes], { type: "application/octet-stream" }));
      Object.assign($("download"), { href, download: event.name, hidden: false });
      const notices = (event.warnings ?? []).map(({ message }) => element("p", { className: "caution" }, message));
      $("warnings").replaceChildren(...notices);
    }
  }
}

$("language").onclick = () => {
  chinese = !chinese;
  localStorage.setItem("language", chinese ? "zh" : "en");
  showWords();
};
$("unlock").onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.setItem("key", $("key").value.trim());
  $("key").value = "";
  attempt("problem", "go", showModel);
};
$("ask").onsubmit = (event) => {
  event.preventDefault();
  attempt("problem", "go", predict);
};
$("file").onchange = () => {
  if (!$("file").files.length) return;
  [file] = $("file").files;
  $("file").value = ""; // so that the same file can be chosen again
  $("chosen").textContent = file.name;
  $("sheet").replaceChildren();
  $("sheets").hidden = true;
  attempt("tableProblem", "fill", preview);
};
for (const name of ["dragenter", "dragleave", "drop"]) {
  $("file").addEventListener(name, () => $("drop").classList.toggle("over", name === "dragenter"));
}
$("sheet").onchange = () => attempt("tableProblem", "fill", preview);
$("fill").onclick = () => attempt("tableProblem", "fill", fill);

showWords();
attempt("problem", "go", showModel);
