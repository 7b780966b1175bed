// The files of a checkpoint or a turn, a page at a time. Each opens to its diff, and can be ticked to restore it.

import { ask } from "./api.js";
import { Diff } from "./diff.js";
import { count, el, errorBanner, fill, icon } from "./dom.js";
import { confirmRestore } from "./restore.js";

const OPENED_AT_ONCE = 10;
const BLOCKS = 5;
const TYPES = { symlink: "symlink", fifo: "FIFO", socket: "socket", device: "device" };

export class FileList {
  #rows = el("ul");
  #footer = el("footer");
  #files = [];
  ticked = new Set();
  /** The open diffs, by their files' keys. */
  diffs = new Map();

  /** `earlier` is the list that this one replaces. What was open or ticked there stays so. */
  constructor(scope, page, { open = false, earlier = null, isFrozen = false } = {}) {
    Object.assign(this, {
      scope,
      isFrozen,
      element: el("div.files", { hidden: !page.files.length }, this.#rows, this.#footer),
    });
    this.was = { ticked: earlier?.ticked ?? new Set(), diffs: earlier?.diffs ?? new Map() };
    this.#add(page, open && !earlier && page.files.length <= OPENED_AT_ONCE);
  }

  /** `paths` is how many changed in all, which is known without reading a long list to its end. */
  summary(paths) {
    const files = this.#files.filter(({ unit }) => !unit);
    if (this.page.text) return el("span", "matching files only");
    if (this.page.more)
      return el("span", paths > files.length ? count(paths, "path") : `over ${count(files.length, "file")}`);
    if (!this.#files.length) return null;
    const total = (side) => files.reduce((sum, { counts }) => sum + (counts?.[side] ?? 0), 0);
    const isCounted = files.every(({ counts }) => counts);
    return el(
      "span.summary",
      files.length ? count(files.length, "file") : this.#files[0]?.unit,
      isCounted && lineCounts([total(0), total(1)]),
    );
  }

  #add(page, open) {
    this.page = page;
    this.#files.push(...page.files);
    this.#rows.append(...page.files.map((file) => this.#row(file, open)));
    this.#showFooter();
  }

  async #more({ currentTarget: button }) {
    button.disabled = true;
    try {
      const shown = this.#files.length;
      this.#add(await ask("files", { ...this.scope, after: this.#files.at(-1).key, text: this.page.text }));
      this.#rows.children[shown]?.querySelector("button").focus();
    } catch (error) {
      fill(
        this.#footer,
        errorBanner(error, () => this.#showFooter()),
      );
    }
  }

  #showFooter() {
    const text = `Restore ${count(this.ticked.size, "file")}`;
    const restore = () => confirmRestore(text, { ...this.scope, paths: [...this.ticked] }, () => this.#untick());
    fill(
      this.#footer,
      this.page.more && el("button.link", { onclick: (event) => this.#more(event) }, "Show more files"),
      this.ticked.size > 0 && el("button.primary", { onclick: restore }, icon("undo"), text),
    );
  }

  #untick() {
    this.ticked.clear();
    for (const box of this.#rows.querySelectorAll("input")) box.checked = false;
    this.#showFooter();
  }

  #row(file, open) {
    const box = el("input", { type: "checkbox", ariaLabel: `Select ${file.name}`, disabled: this.isFrozen });
    box.checked = this.was.ticked.has(file.key);
    if (box.checked) this.ticked.add(file.key);
    box.onchange = () => {
      this.ticked[box.checked ? "add" : "delete"](file.key);
      this.#showFooter();
    };
    const stat = el("span.stat", lineCounts(file.counts), blocks(file.counts));
    const tools = el("span.tools");
    const toggle = el("button.opener", { ariaExpanded: "false" }, icon("chevron"), describe(file));
    const row = el("li.file", el("div.heading", box, toggle, tools, stat));
    toggle.onclick = () => {
      const shown = this.diffs.get(file.key);
      toggle.ariaExpanded = String(!shown);
      if (shown) {
        this.diffs.delete(file.key);
        shown.element.remove();
        fill(tools);
        return;
      }
      const reveal = this.was.diffs.get(file.key)?.question.reveal ?? false;
      const diff = new Diff({ ...this.scope, path: file.key, reveal }, file.name, tools);
      diff.onCounts = (counts) => fill(stat, lineCounts(counts), blocks(counts));
      this.diffs.set(file.key, diff);
      row.append(diff.element);
    };
    if (open || this.was.diffs.has(file.key)) toggle.onclick();
    this.was.diffs.delete(file.key);
    return row;
  }
}

function describe({ name, type, unit, change, unsure, unsaved, outsideEdits }) {
  const cut = name.lastIndexOf("/") + 1;
  const pill = (tone, text, title) => el(`span.pill.${tone}`, { title }, text);
  return [
    el(`span.change.${change}`, { title: change, role: "img", ariaLabel: change }, change[0].toUpperCase()),
    el(
      "span.naming",
      el("code.name", el("span.folder", name.slice(0, cut)), name.slice(cut), type === "folder" && "/"),
      (unit || TYPES[type]) && pill("", unit || TYPES[type], ""),
      unsure && pill("warning", "author unsure", "You or another program may have made this change."),
      unsaved && pill("danger", "never saved", "Its old content cannot be brought back."),
      outsideEdits && pill("warning", "with others' edits", "It was also changed between this turn's commands."),
    ),
  ];
}

function lineCounts(counts) {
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
