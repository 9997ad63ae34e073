// Users' text reaches a page only as text nodes, never as markup.

export const $ = (id) => document.getElementById(id);

/** Make an element. A child is a node or a string, and null, undefined and false are left out. */
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter((child) => child !== false && child != null));
  return made;
}

/** Return a control with a label above it. */
export function field(label, control) {
  return element("label", { className: "field" }, element("span", {}, label), control);
}

/** Show a message in an element and scroll it into view. With no message, hide the element. */
export function showNotice(notice, message = "") {
  notice.textContent = message;
  notice.hidden = !message;
  if (message) notice.scrollIntoView({ block: "nearest" });
}

/** Fill an element with a paragraph for each warning. */
export function showCautions(parent, messages) {
  parent.replaceChildren(...messages.map((message) => element("p", { className: "caution" }, message)));
}
