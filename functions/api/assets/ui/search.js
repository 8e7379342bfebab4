import { h } from "./dom.js";

/**
 * A box that hides the items whose text lacks what is typed, and the note for when that is all.
 * @param {string} label
 * @param {HTMLElement[]} items
 */
export function searchAmong(label, items) {
  const none = h("p", { class: "padded muted", hidden: true }, "No type matches.");
  const box = h("input", {
    type: "search",
    autocomplete: "off",
    placeholder: label,
    "aria-label": label,
  });
  box.addEventListener("input", () => {
    const wanted = box.value.trim().toLowerCase();
    for (const item of items) item.hidden = !item.textContent?.toLowerCase().includes(wanted);
    none.hidden = items.some(({ hidden }) => !hidden);
  });
  // Inside a form, Enter would send that.
  box.addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault());
  return { box, none };
}
