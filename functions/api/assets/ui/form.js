// Forms. The API is the only judge of their values; its complaints appear beside the fields.

import { ApiError } from "../api/client.js";
import { whileBusy } from "./buttons.js";
import { fill, h } from "./dom.js";
import { errorText, notice } from "./feedback.js";

/** @typedef {import("./dom.js").Content} Content */
/** @typedef {Record<string, string>} Values Trimmed. An unticked checkbox is absent. */

let fieldsMade = 0;

/**
 * @param {string} label
 * @param {HTMLElement} control Named as the API names the parameter.
 * @param {Content} [hint]
 */
export function field(label, control, hint) {
  fieldsMade += 1;
  control.id = `field-${fieldsMade}`;
  const notes = h("div", { id: `${control.id}-notes` }, hint && h("p", "hint", hint));
  control.setAttribute("aria-describedby", notes.id);
  return h("div", "field", h("label", { for: control.id }, label), control, notes);
}

/**
 * @param {string} name
 * @param {string | number | null | undefined} value
 * @param {import("./dom.js").Attributes} [attributes]
 */
export const input = (name, value, attributes) =>
  h("input", { name, value, autocomplete: "off", spellcheck: "false", ...attributes });

/**
 * @param {string} name
 * @param {[value: string, label: string][]} options
 * @param {string} [chosen]
 */
export const select = (name, options, chosen) =>
  h(
    "select",
    { name },
    options.map(([value, label]) => h("option", { value, selected: value === chosen }, label)),
  );

/**
 * @param {string} name
 * @param {string} label
 * @param {boolean} [checked]
 */
export const checkbox = (name, label, checked) =>
  h("label", "checkbox", h("input", { type: "checkbox", name, checked }), label);

/**
 * A complaint about a value that cannot even be put into a request.
 * @param {string} param
 * @param {string} message
 */
export const invalid = (param, message) =>
  new ApiError(422, { message, details: [{ param, message }] });

/**
 * @param {object} parts
 * @param {Content} parts.body
 * @param {string} parts.submit The label of the main button.
 * @param {(values: Values) => unknown} parts.action
 * @param {Content} [parts.cancel]
 * @param {boolean} [parts.danger]
 */
export function form({ body, submit, action, cancel, danger }) {
  const problem = h("div", "problem");
  const main = h("button", `button ${danger ? "destructive" : "primary"}`, submit);
  const element = h("form", "stack", body, problem, h("div", "form-buttons", cancel, main));

  element.addEventListener("submit", async (event) => {
    event.preventDefault();
    fill(problem);
    for (const old of element.querySelectorAll(".field-error")) old.remove();
    for (const control of element.querySelectorAll("[aria-invalid]")) control.ariaInvalid = null;
    try {
      await whileBusy(main, () => action(formValues(element)));
    } catch (error) {
      if (!blameField(element, error)) fill(problem, notice("bad", errorText(error)));
    }
  });
  return element;
}

/**
 * @param {HTMLFormElement} form
 * @returns {Values}
 */
export const formValues = (form) =>
  Object.fromEntries(Array.from(new FormData(form), ([name, value]) => [name, `${value}`.trim()]));

/**
 * Shows the error under the field that it names, if the form has that field.
 * @param {HTMLFormElement} form
 * @param {unknown} error
 */
function blameField(form, error) {
  const param = error instanceof ApiError ? error.details[0]?.param : null;
  /** @type {HTMLElement[]} */
  const controls = Array.from(form.querySelectorAll(".field > [name]"));
  const control = controls.find((each) => param?.startsWith(`${each.getAttribute("name")}`));
  if (!control) return false;
  control.ariaInvalid = "true";
  control.nextElementSibling?.prepend(
    h("p", { class: "field-error", role: "alert" }, errorText(error)),
  );
  control.closest("details")?.setAttribute("open", "");
  control.focus();
  return true;
}
