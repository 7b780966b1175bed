// Ties the filters, the timeline and the server's events together.

import { ask, listen } from "./api.js";
import { redrawDiffs } from "./diff.js";
import { banner, el, errorBanner, fill, icon } from "./dom.js";
import { prefer, preference } from "./preferences.js";
import { showStorage, showUsage } from "./storage.js";
import { Timeline } from "./timeline.js";

const SEARCH_DELAY = 200;
const [EVERYWHERE, EVERYBODY, AGENT] = ["all", "", "agent:"];
const CONNECTION = { live: "Live", offline: "Disconnected", expired: "Disconnected" };
const byId = (id) => document.getElementById(id);
const timeline = new Timeline(byId("timeline"));
// The filters live in the address, so a reload keeps them.
const filters = new URLSearchParams(location.hash.slice(1));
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
    const asked = question();
    const scope = JSON.stringify(asked);
    const isSame = scope === timeline.scope;
    const range = !isSame ? {} : mode === "older" ? { before: timeline.oldest } : timeline.loaded;
    try {
      const page = await ask("timeline", { ...asked, ...range });
      timeline.show(page, scope, "before" in range);
      showFilters(page);
      showEnding(page);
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
  byId("agent").hidden = page.agents.length < 2 && !filters.has("agent");
}

const olderButton = el("button", { onclick: () => load("older") }, "Show older checkpoints");

function showEnding(page) {
  if (page.more && olderButton.isConnected) return;
  fill(byId("ending"), page.more ? olderButton : timeline.isEmpty && emptyState(page));
}

function emptyState(page) {
  const elsewhere =
    page.workspace &&
    page.workspaces.length > 1 &&
    el("button", { onclick: () => setFilters({ workspace: EVERYWHERE }) }, "Look in all workspaces");
  if (filters.has("search") || filters.has("agent")) {
    const clear = () => setFilters({ search: (byId("search").value = ""), agent: "" });
    return el(
      "div.empty",
      icon("search"),
      el("h2", "Nothing matches"),
      el("p", "The search looks at commands, and at the paths that they changed."),
      el("div.actions", el("button", { onclick: clear }, "Clear the filters"), elsewhere),
    );
  }
  const ways = [
    ["shellguard run -- touch hello.txt", "Guard one command"],
    ["shellguard install claude", "Guard a coding agent"],
    ['eval "$(shellguard init bash)"', "Guard each line that you type"],
  ];
  return el(
    "div.empty",
    icon("clock"),
    el("h2", "No checkpoints here yet"),
    el("p", "A guarded command appears as soon as it changes something."),
    el(
      "dl",
      ways.map(([line, purpose]) => [el("dt", purpose), el("dd", el("code", line))]),
    ),
    el("div.actions", elsewhere),
  );
}

function showConnection(state) {
  fill(byId("connection"), el("span", CONNECTION[state])).className = state;
  const advice =
    state === "expired"
      ? ["This page belongs to an earlier launch. Open the address that ", el("code", "shellguard ui"), " printed."]
      : [
          "The server does not answer, so this may be out of date. Reconnecting… If it has stopped, run ",
          el("code", "shellguard ui"),
          " again.",
        ];
  if (state !== byId("offline").state) fill(byId("offline"), icon("alert"), el("div", advice));
  Object.assign(byId("offline"), { state, hidden: state === "live" });
}

function showLayout() {
  const layout = preference("layout") ?? "unified";
  for (const button of byId("layout").children) button.ariaPressed = String(button.value === layout);
}

function onKey(event) {
  const isTyping = event.target.matches("input[type=search], select");
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
  if (event.key === "/") byId("search").focus();
  else if (event.key === "j" || event.key === "k") timeline.step(event.key === "j" ? 1 : -1);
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
    showLayout();
    redrawDiffs();
  };
}
document.addEventListener("keydown", onKey);
document.addEventListener("restored", () => load("refresh"));
showLayout();
load("refresh");
listen(() => load("refresh"), showConnection);
