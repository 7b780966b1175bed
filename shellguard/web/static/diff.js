// One file's diff, unified or split. A row from the server is [mark, old number, new number, pieces].

import { ask, askForFile } from "./api.js";
import { count, el, errorBanner, fill, icon } from "./dom.js";
import { preference } from "./preferences.js";

const TONES = { "+": "addition", "-": "deletion", " ": "context" };
const COPIED_FOR = 1500;
const narrow = matchMedia("(max-width: 640px)");

export function redrawDiffs() {
  for (const element of document.querySelectorAll(".diff")) element.dispatchEvent(new Event("redraw"));
}
narrow.onchange = redrawDiffs;

export class Diff {
  #pages = [];
  #table = el("table");
  #footer = el("div.cut");
  onCounts = () => {};

  /** `tools` is where its buttons go. */
  constructor(question, name, tools) {
    Object.assign(this, { question, name, tools, element: el("div.diff", el("p.remark", "Loading…")) });
    this.element.addEventListener("redraw", () => this.#draw());
    this.#load();
  }

  get #shown() {
    return this.#pages.reduce((sum, rows) => sum + rows.length, 0);
  }

  get #isSplit() {
    return preference("layout") === "split" && this.hasTwoSides && !narrow.matches;
  }

  async #load() {
    try {
      const answer = await ask("diff", { ...this.question, offset: this.#shown });
      if (answer.hidden) return this.#showHidden();
      this.#pages.push(answer.rows);
      if (this.#pages.length === 1) this.#frame(answer);
      else this.#table.append(body(answer.rows, this.#isSplit));
      this.#showCut(answer.total ?? 0);
    } catch (error) {
      fill(
        this.#pages.length ? this.#footer : this.element,
        errorBanner(error, () => this.#load()),
      );
    }
  }

  #frame({ remarks, rows, counts, hasTwoSides }) {
    this.hasTwoSides = hasTwoSides;
    const pane = el("div.pane", { tabIndex: 0, role: "region", ariaLabel: `Diff of ${this.name}` }, this.#table);
    const hadFocus = this.element.contains(document.activeElement);
    fill(
      this.element,
      remarks.map((remark) => el("p.remark", remark)),
      rows.length > 0 && [pane, this.#footer],
    );
    if (!rows.length) return;
    this.#draw();
    this.onCounts(counts);
    const tool = (symbol, title, onclick) =>
      el("button.quiet.square", { title, ariaLabel: title, onclick }, icon(symbol));
    const tools = [
      tool("copy", "Copy the patch", (event) => this.#copy(event)),
      tool("download", "Download the patch", () => this.#download()),
    ];
    if (this.element.parentNode) fill(this.tools, tools);
    if (hadFocus) pane.focus();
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

  #showHidden() {
    const reveal = () => {
      this.question.reveal = true;
      this.#load();
    };
    fill(
      this.element,
      el("div.secret", icon("lock"), "This file may hold secrets.", el("button", { onclick: reveal }, "Show it")),
    );
  }

  #showCut(total) {
    const more = ({ currentTarget: button }) => {
      button.disabled = true;
      this.#load();
    };
    fill(
      this.#footer,
      total > this.#shown && [
        el("span", `Cut at ${this.#shown.toLocaleString("en")} of ${count(total, "line")}.`),
        el("button.link", { onclick: more }, "Show more lines"),
        el("button.link", { onclick: () => this.#download() }, "Download the whole patch"),
      ],
    );
  }

  async #withPatch(use) {
    try {
      await use(await askForFile("patch", this.question));
    } catch (error) {
      this.element.querySelector(":scope > .banner")?.remove();
      this.element.prepend(errorBanner(error));
    }
  }

  #copy({ currentTarget: button }) {
    this.#withPatch(async (patch) => {
      await navigator.clipboard.writeText(await patch.text());
      fill(button, icon("check"));
      setTimeout(() => fill(button, icon("copy")), COPIED_FOR);
    });
  }

  #download() {
    this.#withPatch((patch) => {
      const link = el("a", { href: URL.createObjectURL(patch), download: `${this.name.split("/").at(-1)}.patch` });
      link.click();
      URL.revokeObjectURL(link.href);
    });
  }
}

const textOf = (row) => row[3].map(([, text]) => text).join("");

function body(rows, isSplit) {
  const element = el("tbody");
  const line = (...cells) => element.append(el("tr", cells));
  for (let index = 0; index < rows.length;) {
    const row = rows[index];
    if (row[0] === "@") {
      line(
        el("td.hunk.number", { colSpan: isSplit ? 1 : 2 }),
        el("td.hunk", { colSpan: isSplit ? 3 : 1 }, textOf(row)),
      );
      index++;
      continue;
    }
    const take = (mark) => {
      const run = [];
      for (; rows[index]?.[0] === mark || rows[index]?.[0] === "\\"; index++) run.push(rows[index]);
      return run;
    };
    if (row[0] === " " || row[0] === "\\") {
      for (const same of take(" ")) {
        if (isSplit) line(number(same, 1), code(same), number(same, 2), code(same));
        else line(number(same, 1), number(same, 2), code(same));
      }
      continue;
    }
    const [old, now] = [take("-"), take("+")];
    if (isSplit) {
      for (let at = 0; at < Math.max(old.length, now.length); at++) {
        line(number(old[at], 1), code(old[at], now[at]), number(now[at], 2), code(now[at], old[at]));
      }
    } else {
      for (const [side, other] of [
        [old, now],
        [now, old],
      ]) {
        side.forEach((one, at) => line(number(one, 1), number(one, 2), code(one, other[at])));
      }
    }
  }
  return element;
}

const toneOf = (row) => (row ? (TONES[row[0]] ?? "aside") : "blank");

/** Numbers and signs are drawn by the style sheet, so that selecting lines copies only the code. */
function number(row, column) {
  const cell = el(`td.number.${toneOf(row)}`);
  if (row?.[column]) cell.dataset.number = row[column];
  return cell;
}

function code(row, partner) {
  const cell = el(`td.code.${toneOf(row)}`);
  if (!row) return cell;
  const [start, end] =
    partner && row[0] in TONES && partner[0] in TONES ? differing(textOf(row), textOf(partner)) : [0, 0];
  const mark = el("mark");
  let offset = 0;
  for (const [style, text] of row[3]) {
    const [from, to] = [start, end].map((edge) => Math.max(edge - offset, 0));
    const piece = (part) => (style ? el(`span.${style}`, part) : part);
    const [before, inside, after] = [text.slice(0, from), text.slice(from, to), text.slice(to)];
    if (before) cell.append(piece(before));
    if (inside) cell.appendChild(mark).append(piece(inside));
    if (after) cell.append(piece(after));
    offset += text.length;
  }
  return cell;
}

/** The span of `text`, in whole words, that differs from `other`. It is empty where the lines share little. */
function differing(text, other) {
  const [ours, theirs] = [text, other].map((line) => line.match(/[\p{L}\p{N}_]+|[^]/gu) ?? []);
  const most = Math.min(ours.length, theirs.length);
  let [head, tail] = [0, 0];
  while (head < most && ours[head] === theirs[head]) head++;
  while (head + tail < most && ours.at(-1 - tail) === theirs.at(-1 - tail)) tail++;
  const [prefix, suffix] = [ours.slice(0, head).join(""), ours.slice(ours.length - tail).join("")];
  const isAlike = (prefix + suffix).trim().length >= Math.min(text.trim().length, other.trim().length) / 3;
  return isAlike ? [prefix.length, text.length - suffix.length] : [0, 0];
}
