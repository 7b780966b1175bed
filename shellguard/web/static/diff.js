// One file's diff, unified or split. A saved version and a command's effects are shown in the same form.

import { ask, askForFile } from "./api.js";
import { arrange, count, el, errorBanner, fill, icon, iconButton } from "./dom.js";
import { body } from "./lines.js";
import { preference } from "./preferences.js";

const COPIED_FOR = 1500;
const OF_A_CHANGE = { rows: "diff", whole: "patch", noun: "patch", suffix: ".patch", title: "Diff" };
const OF_A_VERSION = { rows: "version", whole: "content", noun: "file", suffix: "", title: "Content" };
const OF_EFFECTS = { rows: "effects", title: "Rows" };
const narrow = matchMedia("(max-width: 640px)");

export function redrawDiffs() {
  for (const element of document.querySelectorAll(".diff")) element.dispatchEvent(new Event("redraw"));
}
narrow.onchange = redrawDiffs;

export class Diff {
  #pages = [];
  #table = el("table");
  #pane = el("div.pane", { tabIndex: 0, role: "region" }, this.#table);
  #footer = el("div.cut");
  #asked = 0;
  element = el("div.diff", el("p.remark", "Loading…"));
  /** Its buttons, which go in the heading above it. */
  tools = el("span.tools");
  onCounts = () => {};

  constructor(question, name) {
    Object.assign(this, { question, name });
    this.form = question.effects ? OF_EFFECTS : question.saved ? OF_A_VERSION : OF_A_CHANGE;
    this.#pane.ariaLabel = `${this.form.title} of ${name}`;
    this.element.addEventListener("redraw", () => this.#draw());
    this.reload();
  }

  get #isSplit() {
    return preference("layout") === "split" && this.hasTwoSides && !narrow.matches;
  }

  /** What is on the screen stays until as much has come to replace it, so the scroll position does too. */
  reload() {
    this.#load([], this.#pages.length);
  }

  async #load(kept, wanted) {
    const [turn, pages] = [++this.#asked, [...kept]];
    let answer;
    do {
      const question = { ...this.question, paired: true, offset: pages.flat().length };
      answer = await ask(this.form.rows, question).catch((error) => error);
      if (turn !== this.#asked) return;
      if (answer.rows) pages.push(answer.rows);
    } while (pages.length < wanted && pages.flat().length < answer.total);
    this.#pages = answer.rows ? pages : kept;
    if (!answer.rows) return this.#showObstacle(answer, () => this.#load(kept, wanted));
    if (kept.length) this.#table.append(body(answer.rows, this.#isSplit));
    else this.#frame(answer, pages[0].length > 0);
    this.#showCut(answer.total ?? 0);
  }

  #frame({ remarks, counts, hasTwoSides, hasNoPatch }, hasRows) {
    this.hasTwoSides = hasTwoSides;
    const hadFocus = this.element.contains(document.activeElement);
    arrange(
      this.element,
      remarks.map((remark) => el("p.remark", remark)),
      hasRows && [this.#pane, this.#footer],
    );
    if (!hasRows) return fill(this.tools);
    this.#draw();
    if (counts) this.onCounts(counts);
    if (!hasNoPatch && !this.tools.firstChild)
      this.tools.append(
        iconButton("copy", `Copy the ${this.form.noun}`, (event) => this.#copy(event)),
        iconButton("download", `Download the ${this.form.noun}`, () => this.#download()),
      );
    if (hadFocus) this.#pane.focus({ preventScroll: true });
  }

  #draw() {
    const columns = this.#isSplit ? ["number", "", "number", ""] : ["number", "number", ""];
    const widest = this.#pages.flat().reduce((most, [, old, now]) => Math.max(most, old, now), 0);
    this.#table.className = this.#isSplit ? "split" : "unified";
    this.#table.style.setProperty("--digits", String(widest).length);
    const bodies = this.#pages.map((rows) => body(rows, this.#isSplit));
    fill(
      this.#table,
      el(
        "colgroup",
        columns.map((name) => el(`col.${name}`)),
      ),
      bodies,
    );
  }

  /** `answer` is an error, or says that the content is hidden. */
  #showObstacle(answer, retry) {
    const reveal = () => {
      this.question.reveal = true;
      retry();
    };
    if (!this.#pages.length) fill(this.tools);
    fill(
      this.#pages.length ? this.#footer : this.element,
      answer.hidden
        ? el("div.secret", icon("lock"), "This may hold secrets.", el("button", { onclick: reveal }, "Show it"))
        : errorBanner(answer, retry),
    );
  }

  #showCut(total) {
    const shown = this.#pages.flat().length;
    const more = ({ currentTarget: button }) => {
      button.disabled = true;
      this.#load(this.#pages, 0);
    };
    fill(
      this.#footer,
      total > shown && [
        el("span", `Cut at ${shown.toLocaleString("en")} of ${count(total, "line")}.`),
        el("button.link", { onclick: more }, "Show more lines"),
        el("button.link", { onclick: () => this.#download() }, `Download the whole ${this.form.noun}`),
      ],
    );
  }

  async #withWhole(use) {
    try {
      await use(await askForFile(this.form.whole, this.question));
    } catch (error) {
      this.element.querySelector(":scope > .banner")?.remove();
      this.element.prepend(errorBanner(error));
    }
  }

  #copy({ currentTarget: button }) {
    this.#withWhole(async (whole) => {
      await navigator.clipboard.writeText(await whole.text());
      fill(button, icon("check"));
      setTimeout(() => fill(button, icon("copy")), COPIED_FOR);
    });
  }

  #download() {
    this.#withWhole((whole) => {
      const link = el("a", {
        href: URL.createObjectURL(whole),
        download: this.name.split("/").at(-1) + this.form.suffix,
      });
      link.click();
      URL.revokeObjectURL(link.href);
    });
  }
}

/** A button that opens and closes a diff at the end of its list item. The diff's own buttons go in `tools`. */
export class Opener {
  diff = null;
  button = el("button.opener", { ariaExpanded: "false", onclick: () => this.toggle() });
  tools = el("span.tools");

  constructor(makeDiff) {
    this.makeDiff = makeDiff;
  }

  label(...content) {
    fill(this.button, icon("chevron"), content);
  }

  toggle() {
    this.diff?.element.remove();
    this.diff = this.diff ? null : this.makeDiff();
    this.button.ariaExpanded = String(Boolean(this.diff));
    fill(this.tools, this.diff?.tools);
    if (this.diff) this.button.closest("li").append(this.diff.element);
  }
}
