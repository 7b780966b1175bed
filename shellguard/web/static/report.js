// What a restore would do, or did, in words.

import { banner, count, el, sentence } from "./dom.js";

// The command line's labels, worst first, each with its tone and its heading before and after.
const GROUPS = {
  "never saved": ["danger", "Cannot come back: never saved", "Not restored: never saved"],
  "no longer saved": ["danger", "Cannot come back: no longer saved", "Not restored: no longer saved"],
  kept: ["warning", "Will be kept as it is now", "Kept as it is now"],
  merged: ["accent", "Will be merged with later edits", "Merged with later edits"],
  restored: ["success", "Will be restored", "Restored"],
  removed: ["done", "Will be removed", "Removed"],
};
const SAVED_EFFECTS = "What was saved first can be taken back by an undo with effects.";
const OVERWRITTEN = "Later edits that will be overwritten";

export const hasActed = ({ groups }) => ["restored", "merged", "removed"].some((label) => label in groups);

export function outcome(report) {
  const { exit, groups } = report;
  if (!exit) return banner("success", el("strong", hasActed(report) ? "Done." : "There was nothing to change."));
  const shortfall = (label, noun, text) => label in groups && `${count(groups[label].count, noun)} ${text}`;
  const shortfalls = [
    shortfall("kept", "path", "kept"),
    shortfall("never saved", "path", "never saved"),
    shortfall("no longer saved", "path", "no longer saved"),
    shortfall("stays done", "effect", "not undone"),
  ];
  return banner(
    "warning",
    el("strong", hasActed(report) ? "Done in part: " : "No file was changed: "),
    `${shortfalls.filter(Boolean).join(", ")}.`,
  );
}

export function reachOfRollback({ commandCount, sparesYourCommands }, { all }) {
  const commands = commandCount === 1 ? "The command below" : `The ${count(commandCount, "command")} below`;
  return el(
    "p.reach",
    commandCount ? `${commands} will be taken back. ` : "No command will be taken back. ",
    el("strong", all ? "Your own edits since then will be reset too." : "Your own edits since then will be kept."),
    sparesYourCommands && " So will what you changed with commands of your own.",
  );
}

export function describe(report, isDone) {
  const { headline, authors, groups, place, warnings, running = [], overwritten, hasSavedEffects } = report;
  const { "stays done": effects, unchanged, ...rest } = groups;
  const lines = headline.map((line, at) =>
    el("div", line, authors[at] && [" ", el("span.author", `(by ${authors[at]})`)]),
  );
  const stays = isDone ? "stay. Restoring files did not" : "will stay. Restoring files cannot";
  const sections = Object.keys(GROUPS).map((label) => label in rest && section(GROUPS[label], rest[label], isDone));
  const notes = Object.entries(rest).filter(([label]) => !(label in GROUPS));
  return [
    [...warnings, ...running].map((warning) => banner("warning", warning)),
    el("div.headline", lines, el("div.muted", `in ${place}`)),
    effects &&
      banner(
        "danger",
        el("strong", `These changes ${stays} take them back:`),
        list(effects),
        hasSavedEffects && el("p", SAVED_EFFECTS),
      ),
    overwritten?.count > 0 && el("section.overwritten.danger", titled(OVERWRITTEN, overwritten)),
    sections,
    unchanged && el("p.muted", `${sentence(unchanged.rows[0])}.`),
    notes.map(([label, { rows }]) => rows.map((row) => el("p.muted", `${sentence(label)}: ${row}`))),
  ];
}

function section([tone, before, after], group, isDone) {
  return el(`section.outcome.${tone}`, titled(isDone ? after : before, group));
}

function titled(heading, group) {
  return [el("h3", heading, el("span.counter", group.count.toLocaleString("en"))), list(group)];
}

function list({ rows, count: total }) {
  const items = rows.map((row) => el("li", row));
  return el("ul", items, total > rows.length && el("li.muted", `and ${count(total - rows.length, "more line")}`));
}
