// Messages from the gettext catalogue, marked and filled in as in zhaiyao/i18n.py.
import catalogue from "./messages.js"; // the server makes it, in the page's language

export const language = document.documentElement.lang;

/** Fill in fields such as {name}, {rows:,}, {score:.1f} and {share:.0%}, as Python would. */
function format(message, fields) {
  return message.replace(/\{(\w+)(?::(,)?(?:\.(\d)([f%]))?)?\}/g, (field, name, comma, digits, kind) => {
    if (!(name in fields)) return field;
    if (!comma && !kind) return fields[name];
    return fields[name].toLocaleString("en", {
      style: kind === "%" ? "percent" : "decimal",
      useGrouping: Boolean(comma),
      minimumFractionDigits: digits,
      maximumFractionDigits: digits,
    });
  });
}

export function _(message, fields = {}) {
  return format(catalogue.get(message) ?? message, fields);
}

/** Translate the form of a message that suits `count`, which is also its field {count}. */
export function ngettext(singular, plural, count, fields = {}) {
  return format(catalogue.get(singular) ?? (count === 1 ? singular : plural), { count, ...fields });
}

/** Translate a word whose translation depends on where it stands. */
export function pgettext(context, message) {
  return catalogue.get(`${context}\x04${message}`) ?? message;
}

export const joinList = (items) => items.join(language === "zh" ? "、" : ", ");
