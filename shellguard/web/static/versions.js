// A dialog with one file's saved versions. Each opens to its content, and can be restored.

import { ask } from "./api.js";
import { openDialog } from "./dialog.js";
import { Diff, Opener } from "./diff.js";
import { arrange, el, errorBanner, fill, icon, mention, time } from "./dom.js";
import { confirmRestore } from "./restore.js";

export function showVersions({ key: path, name }) {
  const { element, content } = openDialog(`Saved versions of ${name}`);
  const list = el("ul.card", { tabIndex: -1 });
  let rows = new Map();
  let asked = 0;
  async function load() {
    const turn = ++asked;
    const answer = await ask("versions", { path }).catch((error) => error);
    if (turn !== asked) return;
    if (answer instanceof Error) return fill(content, errorBanner(answer, load));
    const keys = answer.versions.map((version) => JSON.stringify(version));
    rows = new Map(keys.map((key, at) => [key, rows.get(key) ?? row(answer.versions[at], path, name)]));
    arrange(list, [...rows.values()]);
    arrange(content, el("p.muted", introduction(answer)), rows.size > 0 && list);
  }
  element.classList.add("versions");
  fill(content, el("p.muted", "Looking…"));
  document.addEventListener("changed", load);
  element.addEventListener("close", () => document.removeEventListener("changed", load));
  load();
}

function introduction({ versions, more, exists }) {
  if (!versions.length) return "No earlier version of this file is saved.";
  const present = exists
    ? "A restore replaces the file that is there now, and saves that first."
    : "The file is gone now.";
  return `${more ? `The newest ${versions.length}` : "Newest first"}. ${present}`;
}

function row({ at, time: seconds, size, checkpoint, isAfter, isPresent }, path, name) {
  const opener = new Opener(() => new Diff({ saved: true, path, at }, name));
  const origin = checkpoint
    ? [el("span.mention", isAfter ? "after " : "before "), mention(checkpoint)]
    : el("span.mention", "in a snapshot");
  const onclick = () => confirmRestore(`Restore ${name}`, { saved: true, paths: [path], at });
  opener.label(el("span.naming", time(seconds), el("span", origin)));
  return el(
    "li.file",
    el(
      "div.heading",
      opener.button,
      opener.tools,
      el("span.stat.muted", size),
      isPresent ? el("span.pill.accent", "as it is now") : el("button", { onclick }, icon("undo"), "Restore"),
    ),
  );
}
