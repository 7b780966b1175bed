// One line of a file list. It opens to its diff, and can be ticked.

import { Diff, Opener } from "./diff.js";
import { el, fill, iconButton } from "./dom.js";
import { showVersions } from "./versions.js";

const BLOCKS = 5;
const TYPES = { symlink: "symlink", fifo: "FIFO", socket: "socket", device: "device" };

export class FileRow {
  #stat = el("span.stat");
  #versions = iconButton("history", "Saved versions", () => showVersions(this.file));
  box = el("input", { type: "checkbox" });

  constructor(scope) {
    this.opener = new Opener(() => {
      const diff = new Diff({ ...scope, path: this.file.key }, this.file.name);
      return Object.assign(diff, { onCounts: (counts) => this.#showCounts(counts) });
    });
    const { button, tools } = this.opener;
    this.element = el("li.file", el("div.heading", this.box, button, tools, this.#stat, this.#versions));
  }

  show(file) {
    const earlier = this.file;
    this.file = file;
    if (file.version === earlier?.version && file.name === earlier.name) return;
    this.box.ariaLabel = `Select ${file.name}`;
    this.#versions.classList.toggle("absent", Boolean(file.unit) || file.type === "folder");
    this.opener.label(describe(file));
    this.#showCounts(file.counts);
    this.opener.diff?.reload();
  }

  #showCounts(counts) {
    fill(this.#stat, lineCounts(counts), blocks(counts));
  }
}

function describe({ name, type, unit, change, movedTo, movedFrom, unsure, gap, outsideEdits }) {
  const cut = name.lastIndexOf("/") + 1;
  const pill = (tone, text, title) => el(`span.pill.${tone}`, { title }, text);
  const [kind, letter] =
    (movedTo || movedFrom) && change !== "modified" ? ["moved", "→"] : [change, change[0].toUpperCase()];
  return [
    el(`span.change.${kind}`, { title: kind, role: "img", ariaLabel: kind }, letter),
    el(
      "span.naming",
      el("code.name", el("span.folder", name.slice(0, cut)), name.slice(cut), type === "folder" && "/"),
      movedTo && el("small.muted", "moved to ", el("code", movedTo)),
      movedFrom && el("small.muted", "moved from ", el("code", movedFrom)),
      (unit || TYPES[type]) && pill("", unit || TYPES[type], ""),
      unsure && pill("warning", "author unsure", "You, another agent or another program may have made this change."),
      gap && pill("danger", gap.wasSaved ? "no longer saved" : "never saved", `It cannot come back: ${gap.reason}.`),
      outsideEdits && pill("warning", "with others' edits", "It was also changed between this turn's commands."),
    ),
  ];
}

export function lineCounts(counts) {
  const [added, removed] = counts ?? [0, 0];
  return [
    added > 0 && el("span.plus", `+${added.toLocaleString("en")}`),
    removed > 0 && el("span.minus", `−${removed.toLocaleString("en")}`),
  ];
}

function blocks(counts) {
  const [added, removed] = counts ?? [0, 0];
  const filled = Math.min(added + removed, BLOCKS);
  const share = Math.round((filled * added) / (added + removed || 1));
  const green = Math.min(Math.max(share, Math.sign(added)), filled - Math.sign(removed));
  const tone = (index) => (index < green ? "plus" : index < filled ? "minus" : "");
  return el(
    "span.blocks",
    { ariaHidden: "true" },
    Array.from({ length: BLOCKS }, (_, index) => el(`i.${tone(index)}`)),
  );
}
