// The delivery modes, in words.

/** @type {Record<Mode["mode"], [title: string, about: string]>} */
export const MODES = {
  parallel: ["Parallel", "A request for each event, in no order. The fastest."],
  ordered: ["Ordered", "A request for each event, in order for each ordering key."],
  batched: ["Batched", "Many events in a request, all in order."],
  polling: ["Polling", "No URL: your program fetches the events, in order."],
};

/** @type {Record<NonNullable<Mode["on_exhausted"]>, string>} */
export const ON_EXHAUSTED = {
  block: "Keep trying, and hold back the rest",
  skip: "Skip it, and go on",
};

/** @type {Record<Endpoint["signing"], string>} */
export const SIGNING = {
  hmac: "HMAC-SHA256, with a shared secret",
  ed25519: "Ed25519, with a public key",
};

/** @param {Endpoint} endpoint Its deliveries wait in line, through a pause too. */
export const isStream = ({ delivery }) => delivery.mode !== "parallel";

/** @param {Endpoint} endpoint */
export const isPolled = ({ delivery }) => delivery.mode === "polling";
