// Ties the filters, the views and the server's events together.

import { ask, listen } from "./api.js";
import { Deleted } from "./deleted.js";
import { redrawDiffs } from "./diff.js";
import { arrange, banner, el, errorBanner, fill, icon } from "./dom.js";
import { noCheckpoints, nothingDeleted, nothingMatches } from "./empty.js";
import { prefer, preference } from "./preferences.js";
import { showStorage, showUsage } from "./storage.js";
import { Timeline } from "./timeline.js";

const SEARCH_DELAY = 200;
const [EVERYWHERE, EVERYBODY, AGENT] = ["all", "", "agent:"];
const CONNECTION = { live: "Live", offline: "Disconnected", expired: "Disconnected" };
const byId = (id) => document.getElementById(id);
const timeline = new Timeline(byId("timeline"));
const deleted = new Deleted(byId("deleted"));
// The filters live in the address, so a reload keeps them.
const filters = new URLSearchParams(location.hash.slice(1));
const view = () => (filters.has("view") ? deleted : timeline);
let queue = Promise.resolve();
let isRefreshQueued = false;

function question() {
  const [workspace, agent] = [filters.get("workspace"), filters.get("agent")];
  return {
    ...(workspace === EVERYWHERE ? { everywhere: true } : { workspace }),
    agent: agent && agent.slice(AGENT.length),
    text: filters.get("search"),
  };
}

/** Loads run one after another, so a slow answer never overwrites a newer one. */
function load(mode) {
  if (mode === "refresh" && isRefreshQueued) return;
  isRefreshQueued ||= mode === "refresh";
  queue = queue.then(async () => {
    if (mode === "refresh") isRefreshQueued = false;
    const shown = view();
    try {
      const page = await shown.load(question(), mode === "older");
      for (const each of [timeline, deleted]) each.element.hidden = each !== shown;
      // What the other view holds would not hear of a `forget`.
      (shown === timeline ? deleted : timeline).clear();
      showFilters(page);
      showEnding(page, shown);
      fill(
        byId("notices"),
        page.warnings.map((warning) => banner("warning", warning)),
      );
      showUsage(byId("storage"));
    } catch (error) {
      // A server that is gone has its own banner.
      if (error.status || byId("offline").hidden)
        fill(
          byId("notices"),
          errorBanner(error, () => load("refresh")),
        );
    }
  });
}

function setFilters(changes) {
  for (const [name, value] of Object.entries(changes)) {
    if (value) filters.set(name, value);
    else filters.delete(name);
  }
  history.replaceState(null, "", filters.size ? `#${filters}` : location.pathname);
  showChoices();
  load("refresh");
}

function showOptions(select, options, value) {
  // An open menu would close if it were filled again.
  const listed = JSON.stringify(options);
  if (select.listed !== listed)
    fill(
      select,
      options.map(([key, name]) => el("option", { value: key }, name)),
    );
  Object.assign(select, { listed, value });
}

function showFilters(page) {
  const workspaces = page.workspaces.map(({ key, name }) => [key, name]);
  showOptions(byId("workspace"), [...workspaces, [EVERYWHERE, "All workspaces"]], page.workspace ?? EVERYWHERE);
  const names = new Set([...page.agents, question().agent].filter(Boolean));
  const agents = [[EVERYBODY, "Everybody"], ...[...names].map((name) => [AGENT + name, name]), [AGENT, "You"]];
  showOptions(byId("agent"), agents, filters.get("agent") ?? EVERYBODY);
  byId("agent").hidden = view() === deleted || (page.agents.length < 2 && !filters.has("agent"));
}

const olderButton = el("button", { onclick: () => load("older") });

function showEnding(page, shown) {
  olderButton.textContent = shown === deleted ? "Show older deletions" : "Show older checkpoints";
  arrange(byId("ending"), page.more ? olderButton : shown.isEmpty && emptyState(page, shown === deleted));
}

function emptyState(page, isOfDeleted) {
  const elsewhere =
    page.workspace &&
    page.workspaces.length > 1 &&
    el("button", { onclick: () => setFilters({ workspace: EVERYWHERE }) }, "Look in all workspaces");
  if (filters.has("search") || (filters.has("agent") && !isOfDeleted)) {
    const clear = () => setFilters({ search: (byId("search").value = ""), agent: "" });
    return nothingMatches(isOfDeleted, el("button", { onclick: clear }, "Clear the filters"), elsewhere);
  }
  return isOfDeleted ? nothingDeleted(elsewhere) : noCheckpoints(elsewhere);
}

function showConnection(state) {
  if (state === byId("connection").className) return;
  fill(byId("connection"), el("span", CONNECTION[state])).className = state;
  const advice =
    state === "expired"
      ? ["This page belongs to an earlier launch. Open the address that ", el("code", "shellguard ui"), " printed."]
      : [
          "Lost contact with the server, so this may be out of date. Reconnecting… If it was stopped or suspended, start ",
          el("code", "shellguard ui"),
          " again.",
        ];
  fill(byId("offline"), icon("alert"), el("div", advice)).hidden = state === "live";
}

function showChoices() {
  const chosen = { layout: preference("layout") ?? "unified", view: filters.get("view") ?? "" };
  for (const [id, value] of Object.entries(chosen))
    for (const button of byId(id).children) button.ariaPressed = String(button.value === value);
  byId("layout").hidden = view() === deleted;
  byId("search").placeholder = view() === deleted ? "Search by path" : "Search by path, command or prompt";
}

/** Moves the focus to the next card or the one before, from wherever it is. */
function step(direction) {
  const [focused, cards] = [document.activeElement, [...view().element.querySelectorAll("article")]];
  const side = direction > 0 ? Node.DOCUMENT_POSITION_FOLLOWING : Node.DOCUMENT_POSITION_PRECEDING;
  const beyond = cards.filter((card) => !card.contains(focused) && focused.compareDocumentPosition(card) & side);
  const next = beyond.at(direction > 0 ? 0 : -1);
  next?.dispatchEvent(new Event("wanted", { bubbles: true }));
  next?.focus();
}

function onKey(event) {
  const isTyping = event.target.matches("input[type=search], select");
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
  if (event.key === "/") byId("search").focus();
  else if (event.key === "j" || event.key === "k") step(event.key === "j" ? 1 : -1);
  else return;
  event.preventDefault();
}

let searchTimer;
byId("search").value = filters.get("search") ?? "";
byId("search").oninput = ({ target }) => {
  clearTimeout(searchTimer);
  searchTimer = setTimeout(() => setFilters({ search: target.value.trim() }), SEARCH_DELAY);
};
byId("workspace").onchange = ({ target }) => setFilters({ workspace: target.value, agent: "" });
byId("agent").onchange = ({ target }) => setFilters({ agent: target.value });
byId("storage").onclick = showStorage;
fill(byId("theme"), icon("theme")).onclick = () => {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  prefer("theme", (preference("theme") ?? system) === "dark" ? "light" : "dark");
};
for (const button of byId("layout").children) {
  button.onclick = () => {
    prefer("layout", button.value);
    showChoices();
    redrawDiffs();
  };
}
for (const button of byId("view").children) button.onclick = () => setFilters({ view: button.value });
document.addEventListener("keydown", onKey);
document.addEventListener("changed", () => load("refresh"));
showChoices();
load("refresh");
listen(() => document.dispatchEvent(new Event("changed")), showConnection);
