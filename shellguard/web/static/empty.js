// What a view says when it has nothing to list.

import { el, icon } from "./dom.js";

const WAYS = [
  ["shellguard setup", "Guard your agents and your shell"],
  ["shellguard run -- touch hello.txt", "Guard one command"],
];

const notice = (symbol, heading, text, ...more) =>
  el("div.empty", icon(symbol), el("h2", heading), el("p", text), more);

/** `actions` are buttons that may lead to something. */
export function nothingMatches(isOfDeleted, ...actions) {
  const reach = isOfDeleted ? "the paths of deleted files" : "prompts, commands, and the paths that they changed";
  return notice("search", "Nothing matches", `The search looks at ${reach}.`, el("div.actions", actions));
}

export function nothingDeleted(...actions) {
  const text = "A file appears here when it is gone and a copy of it is saved.";
  return notice("trash", "No saved file is missing", text, el("div.actions", actions));
}

export function noCheckpoints(...actions) {
  const ways = WAYS.map(([line, purpose]) => [el("dt", purpose), el("dd", el("code", line))]);
  const text = "A guarded command appears as soon as it changes something.";
  return notice("clock", "No checkpoints here yet", text, el("dl", ways), el("div.actions", actions));
}
