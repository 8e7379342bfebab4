// A field for JavaScript: an ordinary text area over a copy that has colours and line numbers.

import { field, following, Mistake } from "../forms/fields.js";
import { fill, h } from "../ui/dom.js";

/** Within one line. Each group is a kind of token, in the order of `COLOURS`. */
const TOKEN =
  /(\/\/.*)|("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|`(?:\\.|[^`\\])*`)|\b(async|await|catch|const|else|for|function|if|let|new|of|return|throw|try|var|while)\b|\b(\d[\d._]*|true|false|null|undefined)\b/;
const COLOURS = ["muted", "json-string", "json-key", "json-literal"];
/** A longer line is minified, and not worth the elements. */
const LONGEST_COLOURED = 500;

/** @param {string} line */
function coloured(line) {
  if (line.length > LONGEST_COLOURED) return line;
  // Splitting gives the text before each token, and then each of the groups.
  return line.split(TOKEN).map((text, at) => {
    const colour = COLOURS[(at % (COLOURS.length + 1)) - 1];
    return text && colour ? h("span", colour, text) : text;
  });
}

/**
 * @param {string} name
 * @param {string} label
 * @param {string} initial
 */
export function codeField(name, label, initial) {
  const control = h("textarea", {
    name,
    spellcheck: "false",
    autocapitalize: "off",
    autocomplete: "off",
  });
  control.value = initial;
  const copy = h("div", { class: "lines", "aria-hidden": "true" });
  following(copy, () =>
    fill(
      copy,
      control.value.split("\n").map((line) => h("div", "", coloured(line))),
    ),
  );
  h("div", "editor", copy, control);

  const text = () => control.value;
  /** @param {string} code */
  function retype(code) {
    control.value = code;
  }
  function value() {
    if (text().trim()) return text();
    throw new Mistake("Write a function named handler.");
  }
  return {
    element: field(label, { name, control, value, typed: text, retype }),
    text,
    /** @param {string} code */
    replace(code) {
      retype(code);
      control.dispatchEvent(new Event("input", { bubbles: true }));
    },
  };
}
