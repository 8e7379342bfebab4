// Shows the page that the address names, once it is known who is looking.

import { ApiError, apiEvents, read, readPage } from "./api/client.js";
import { adoptKey, choosesOrganization, hasScope, isOperator, session } from "./api/session.js";
import { problemPage } from "./pages/problem.js";
import { signInPage } from "./pages/sign-in.js";
import { currentAddress, href, hrefHere } from "./shell/address.js";
import { listenForShortcuts } from "./shell/keyboard.js";
import { masthead } from "./shell/masthead.js";
import { findRoute } from "./shell/routes.js";
import { closeDialogs } from "./ui/dialog.js";
import { refill, slot } from "./ui/dom.js";
import { updateRelativeTimes } from "./ui/format.js";

/** Aborted when the next page starts to load, which ends this one's requests and refreshes. */
let visit = new AbortController();
/** @type {string | null} */
let shownPath = null;
/** Why the last key stopped working. */
let refusal = "";

async function show() {
  visit.abort();
  visit = new AbortController();
  const { signal } = visit;
  closeDialogs();
  takePortalToken();

  const page = slot("page");
  page.ariaBusy = "true";
  const content = await load(signal).catch((error) => problemPage(error, show));
  if (signal.aborted) return;
  refill(slot("masthead"), session.identity && masthead(signOut));
  refill(page, content);
  page.ariaBusy = null;

  const heading = page.querySelector("h1");
  document.title = heading ? `${heading.textContent} · Hookferry` : "Hookferry";
  const { path } = currentAddress();
  // Not on arrival: in a frame, that would take the focus from the page around it.
  if (shownPath !== null && path !== shownPath) {
    scrollTo(0, 0);
    heading?.focus({ preventScroll: true });
  }
  shownPath = path;
}

/** Moves a portal link's key out of the address bar and the history. */
function takePortalToken() {
  const { token } = currentAddress().query;
  if (token === undefined) return;
  adoptKey(token);
  history.replaceState(null, "", hrefHere({ token: null }));
}

/** @param {AbortSignal} signal */
async function load(signal) {
  if (!session.key) return signInPage(refusal, signIn);
  session.identity ??= await read("me", { signal });
  if (!hasScope("webhooks:read")) {
    const message = "This key lacks the scope webhooks:read, which the dashboard needs.";
    throw new ApiError(403, { message });
  }
  const { path, query } = currentAddress();
  await settleOrganization(query.org, signal);
  return findRoute(path)({ query, signal });
}

/**
 * @param {string | undefined} named The organization in the address.
 * @param {AbortSignal} signal
 */
async function settleOrganization(named, signal) {
  if (!choosesOrganization()) {
    session.organization = session.identity?.organization_id ?? "";
    if (!named || named === session.organization) return;
    const message = `This link is for the organization ${named}, and you are signed in to ${session.organization}.`;
    throw new ApiError(403, { message });
  }
  session.organization = named || session.organization;
  if (!session.organization && isOperator()) {
    const { data } = await readPage("organizations", { query: { limit: 2 }, signal });
    if (data.length === 1) session.organization = data[0].id;
  }
  const { path, query } = currentAddress();
  history.replaceState(null, "", href(path, query));
}

/** @param {string} key */
function signIn(key) {
  adoptKey(key);
  return show();
}

function signOut() {
  refusal = "";
  adoptKey("");
  history.replaceState(null, "", href("/endpoints"));
  return show();
}

apiEvents.addEventListener("refused", () => {
  refusal = "That key or link is not valid. It may have expired or been revoked.";
  adoptKey("");
  show();
});
addEventListener("hashchange", show);
setInterval(updateRelativeTimes, 1_000);
listenForShortcuts();
show();
