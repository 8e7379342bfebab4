// Shows other people's text. Formatting changes the space between JSON tokens and nothing else.

import { closes, opens, tokens } from "../api/json-text.js";
import { button, copyButton } from "./buttons.js";
import { fill, h } from "./dom.js";
import { number } from "./format.js";
import { card } from "./layout.js";
import { stateful } from "./patch.js";

/** Past this, an element for each token would stall the page, so the text is shown as it is. */
const MOST_FORMATTED_TOKENS = 20_000;

/** @param {Content} content */
export const codeBlock = (content) => h("pre", { class: "code", tabindex: 0 }, content);

/**
 * JSON indented and coloured, or else the text as it is.
 * @param {string} text
 */
export const formattedBlock = (text) => codeBlock(formatted(text) ?? text);

/**
 * A command or the like, with a button to copy it.
 * @param {string} what
 * @param {string} text
 */
export const snippet = (what, text) => h("div", "snippet", codeBlock(text), copyButton(what, text));

/**
 * A card with a JSON document, to be read formatted or exactly as written. A copy is always exact.
 * @param {string} title
 * @param {JsonText} text
 */
export function jsonCard(title, text) {
  const pretty = formatted(text);
  const block = codeBlock(pretty ?? text);
  const views = Object.entries({ Formatted: pretty, Exact: text }).map(([label, content], at) => {
    const view = button(label, () => {
      fill(block, content);
      for (const each of views) each.ariaPressed = `${each === view}`;
    });
    view.className = "";
    view.ariaPressed = `${at === 0}`;
    return view;
  });
  const tools = [
    h("span", "muted wide-only", `${number(new Blob([text]).size)} bytes`),
    pretty && h("div", "segments", views),
    copyButton(title.toLowerCase(), text, "Copy"),
  ];
  return stateful(text, card(title, tools, block));
}

/** @param {string} text */
function formatted(text) {
  try {
    JSON.parse(text);
  } catch {
    return null;
  }
  const all = Array.from(tokens(text), ([token]) => token);
  if (all.length > MOST_FORMATTED_TOKENS) return null;

  let depth = 0;
  return all.flatMap((token, at) => {
    const previous = all[at - 1];
    if (closes(token)) depth -= 1;
    const startsLine = previous === "," || opens(previous) !== closes(token);
    const space = startsLine ? `\n${"  ".repeat(Math.min(depth, 20))}` : previous === ":" && " ";
    if (opens(token)) depth += 1;
    return [space, coloured(token, all[at + 1])];
  });
}

/**
 * @param {string} token
 * @param {string | undefined} next
 */
function coloured(token, next) {
  if ("{}[]:,".includes(token)) return token;
  if (next === ":") return h("span", "json-key", token);
  return h("span", token.startsWith('"') ? "json-string" : "json-literal", token);
}
