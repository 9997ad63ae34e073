// The place where a table is dropped or chosen.
import { Problem } from "./api.js";
import { element } from "./dom.js";
import { _ } from "./i18n.js";

const SUFFIXES = ".xlsx,.xlsm,.xls,.ods,.csv,.tsv,.txt,.json,.jsonl,.parquet";
const MAX_MEGABYTES = 20; // MAX_UPLOAD in schemas.py

/** Return a drop zone, which calls `onFile(file)`. Its input has the id "file". `most` is in MB. */
export function dropZone(onFile, most = MAX_MEGABYTES) {
  const input = element("input", { id: "file", type: "file", accept: SUFFIXES, title: "" });
  const name = element("b");
  const formats = _("xlsx, xls, ods, csv, tsv, txt or jsonl, up to {most} MB", { most });
  const zone = element(
    "label",
    { className: "drop" },
    input,
    name,
    element("span", {}, _("Drop a file here, or choose one")),
    element("span", { className: "soft" }, formats),
  );
  input.onchange = () => {
    const [file] = input.files;
    if (!file) return;
    input.value = ""; // so that the same file can be chosen again
    name.textContent = file.name;
    onFile(file);
  };
  for (const type of ["dragenter", "dragleave", "drop"]) {
    input.addEventListener(type, () => zone.classList.toggle("over", type === "dragenter"));
  }
  return zone;
}

/**
 * Return a chosen file's bytes, to upload. A browser refuses to read a file that was saved after it
 * was chosen, and `fetch` would report that as a failure of the network.
 */
export async function readFile(file, most = MAX_MEGABYTES) {
  const { name } = file;
  if (file.size > most * 2 ** 20) {
    throw new Problem(_("{name} is over {most} MB. Split it into smaller files.", { name, most }));
  }
  const bytes = await file.arrayBuffer().catch(() => null);
  if (bytes?.byteLength === file.size) return bytes;
  throw new Problem(_("{name} was changed or moved after you chose it. Choose it again.", { name }));
}
