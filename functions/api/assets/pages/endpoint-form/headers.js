import { button } from "../../ui/buttons.js";
import { h } from "../../ui/dom.js";
import { field, input, invalid } from "../../ui/form.js";

/**
 * Rows of header names and values. A stored value arrives masked, and the API keeps it if the
 * mask is sent back.
 * @param {Record<string, string>} stored
 */
export function headersEditor(stored) {
  const rows = h("fieldset", { name: "headers", class: "header-rows", tabindex: -1 });

  function addRow(name = "", value = "") {
    const nameInput = input("", name, {
      class: "mono",
      "aria-label": "Header name",
      placeholder: "Authorization",
    });
    const valueInput = input("", value, {
      class: "mono",
      "aria-label": "Header value",
      placeholder: "Bearer …",
    });
    /** @type {HTMLElement} */
    const row = h(
      "div",
      "",
      nameInput,
      valueInput,
      button("Remove", () => row.remove(), { kind: "bare" }),
    );
    rows.append(row);
    return nameInput;
  }

  function read() {
    const filled = Array.from(rows.children, (row) =>
      Array.from(row.querySelectorAll("input"), ({ value }) => value.trim()),
    ).filter(([name, value]) => name || value);
    const names = filled.map(([name]) => name);
    const repeated = names.find((name, at) => names.indexOf(name) !== at);
    if (repeated) throw invalid("headers", `The header ${repeated} is given twice.`);
    return Object.fromEntries(filled);
  }

  for (const [name, value] of Object.entries(stored)) addRow(name, value);
  if (rows.children.length === 0) addRow();
  const element = [
    field(
      "Added to every request",
      rows,
      "Values are never shown again. Leave the stars to keep one.",
    ),
    h(
      "div",
      "",
      button("Add header", () => addRow().focus(), { icon: "plus", kind: "small" }),
    ),
  ];
  return { element, read };
}
