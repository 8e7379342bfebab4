// An endpoint's latest attempts: a bar each, as high as its latency and coloured by its outcome.

import { deliveryHref } from "../shell/address.js";
import { fill, h } from "../ui/dom.js";
import { clock, clockText, count, latency } from "../ui/format.js";
import { outcomeBadge, outcomeText } from "./status.js";

export const CHARTED_ATTEMPTS = 100;

/**
 * @param {string} webhook_id
 * @param {Attempt[]} attempts Newest first, and at least one.
 */
export function attemptChart(webhook_id, attempts) {
  // The scale is logarithmic, or one timeout would flatten every ordinary answer.
  const slowest = Math.max(...attempts.map((attempt) => attempt.response_duration_ms));
  const decades = Math.max(2, Math.ceil(Math.log10(slowest)));
  const failures = attempts.filter(({ status }) => status === "failed").length;
  const summary = `Latest ${count(attempts.length, "attempt")}, ${failures || "none"} failed`;
  const readout = h("span", "readout", summary);

  const bars = attempts.toReversed().map((attempt) => {
    const { event_id, event_type, attempted_at, response_duration_ms: ms } = attempt;
    const about = ` ${event_type} · ${latency(ms)} · ${clockText(attempted_at)}`;
    const bar = h("a", {
      class: `bar ${attempt.status === "failed" ? "bad" : "good"}`,
      href: deliveryHref({ webhook_id, event_id }),
      // The Attempts tab has the same links, without a hundred stops for the keyboard.
      tabindex: -1,
      "aria-label": outcomeText(attempt) + about,
      onpointerenter: () => fill(readout, outcomeBadge(attempt), about),
    });
    bar.style.setProperty("--height", `${Math.log10(Math.max(ms, 1)) / decades}`);
    return bar;
  });
  const gridLines = Array.from({ length: decades + 1 }, (_, below) =>
    h("span", "", h("span", "", latency(10 ** (decades - below)))),
  );

  const legend = [h("span", "key good", "Delivered"), h("span", "key bad", "Failed")];
  return h(
    "figure",
    "chart",
    h("figcaption", "", readout, h("span", "legend", legend)),
    h(
      "div",
      { class: "plot", onpointerleave: () => fill(readout, summary) },
      h("div", { class: "grid", "aria-hidden": "true" }, gridLines),
      h("div", "bars", bars),
    ),
    h(
      "div",
      "axis",
      clock(attempts[attempts.length - 1].attempted_at),
      clock(attempts[0].attempted_at),
    ),
  );
}
