// How good the summaries are: the share accepted in each round's random sample, and the verdict.
import { $, element } from "../static/dom.js";
import { _, language } from "../static/i18n.js";
import { showRow } from "./review.js";

const MIN_REVIEWED = 5; // below which no share is shown
const ROUNDS_SHOWN = 6;

const percent = (share) => `${Math.round(100 * share)}%`;
const points = (share) => Math.round(100 * share).toLocaleString("en", { signDisplay: "exceptZero" });
const hasShare = (round) => round?.reviewed >= MIN_REVIEWED;

$("verdict").open = matchMedia("(min-width: 861px) and (min-height: 700px)").matches; // or it crowds out the rows

export function showQuality({ rounds, verdict, model, job }, sheet) {
  const latest = rounds.findLast((round) => round.sheet === sheet.id);
  $("share").textContent = hasShare(latest) ? percent(latest.share.value) : "–%";
  $("share").className = hasShare(latest) ? "" : "unknown";
  $("interval").textContent = interval(latest);
  $("change").textContent = hasShare(latest) && latest.change ? change(latest.change) : "";
  $("skipped").hidden = !latest?.skipped;
  $("goToSkipped").onclick = () => showRow(latest.skipped);
  $("history").replaceChildren(...(rounds.length > 1 ? rounds.map(column).slice(-ROUNDS_SHOWN) : []));
  $("verdict").hidden = !verdict || Boolean(job?.running && job.stage !== "filling");
  if (!verdict) return;
  const [first, ...rest] = verdict.sentences;
  $("verdict").className = verdict.good ? "good" : "";
  $("verdictLead").textContent = first;
  $("verdictRest").textContent = rest.join(language === "zh" ? "" : " ");
  $("verdict").title = _("The model is saved in {folder}", { folder: model });
}

function interval(round) {
  if (!round) return _("Once the model has written some rows, this shows what share of them you accept.");
  if (!hasShare(round)) {
    const count = MIN_REVIEWED - round.reviewed;
    return _("Rows come up in a random order. Check {count} more in turn to see the share.", { count });
  }
  const { accepted, reviewed, share } = round;
  return _("{accepted} of {reviewed} random rows. 95% interval: {low:.0%} to {high:.0%}", { accepted, reviewed, ...share });
}

function change({ value, low, high }) {
  const fields = { change: points(value), low: points(low), high: points(high) };
  if (low > 0) return _("{change} points since the last round, which is a clear gain.", fields);
  if (high < 0) return _("{change} points since the last round, which is a clear loss.", fields);
  return _("{change} points since the last round. That may be chance: the true change is {low} to {high}.", fields);
}

/** Return a round's bar, with a line for its interval. */
function column(round, index) {
  const [bar, range] = [element("i"), element("u")];
  const number = index + 1;
  const title = hasShare(round)
    ? _("Round {number}: {accepted} of {reviewed} accepted", { number, ...round })
    : _("Round {number}: too few rows checked", { number });
  if (hasShare(round)) {
    const { value, low, high } = round.share;
    bar.style.height = percent(value);
    Object.assign(range.style, { bottom: percent(low), height: percent(high - low) });
  }
  return element("li", { title, ariaLabel: title, className: round.teacher ? "teacher" : "" }, element("div", {}, bar, range), String(number));
}
