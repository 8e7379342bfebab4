// Bar charts, made of ordinary elements.

import { fill, h } from "./dom.js";

/**
 * @typedef {object} Bar
 * @property {[tone: Tone, height: number][]} parts From the bottom up, as shares of the plot.
 * @property {string} about Read out, and shown while it is pointed at.
 * @property {string} [href]
 */

/**
 * @param {object} chart
 * @param {string} chart.summary
 * @param {Bar[]} chart.bars
 * @param {string[]} chart.scale From the top down.
 * @param {[Content, Content]} chart.ends
 * @param {[Tone, string][]} [chart.legend]
 */
export function barChart({ summary, bars, scale, ends, legend = [] }) {
  /** @type {(text: string) => (event: {currentTarget: Element}) => void} */
  const readOut = (text) => (event) => {
    const readout = event.currentTarget.closest(".chart")?.querySelector(".readout");
    if (readout) fill(readout, text);
  };

  /** @param {Bar} bar */
  function draw({ parts, about, href }) {
    const pieces = parts
      .filter(([, height]) => height > 0)
      .map(([tone, height]) => {
        const piece = h("i", tone);
        piece.style.height = `${height * 100}%`;
        return piece;
      });
    // A list has the same links, without a hundred stops for the keyboard.
    const role = href ? { href, tabindex: -1 } : { role: "img" };
    return h(
      href ? "a" : "span",
      { class: "bar", ...role, "aria-label": about, onpointerenter: readOut(about) },
      pieces,
    );
  }

  const keys = legend.map(([tone, label]) => h("span", `key ${tone}`, label));
  const lines = scale.map((label) => h("span", "", h("span", "", label)));
  return h(
    "figure",
    "chart",
    h("figcaption", "", h("span", "readout", summary), h("span", "legend", keys)),
    h(
      "div",
      { class: "plot", onpointerleave: readOut(summary) },
      h("div", { class: "grid", "aria-hidden": "true" }, lines),
      h("div", "bars", bars.map(draw)),
    ),
    h(
      "div",
      "axis",
      ends.map((end) => h("span", "", end)),
    ),
  );
}

/**
 * A scale from nothing to a round number that is at least `most`, and whose half is whole.
 * @param {number} most
 * @param {(value: number) => string} print
 */
export function linearScale(most, print) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(most, 1)));
  const top = ([2, 4, 6, 8].find((times) => times * unit >= most) ?? 10) * unit;
  return { top, scale: [top, top / 2, 0].map(print) };
}
