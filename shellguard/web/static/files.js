// A list of files, a page at a time. It is updated in place, so what is open, ticked or focused stays so.

import { ask } from "./api.js";
import { arrange, count, el, errorBanner, fill, icon } from "./dom.js";
import { FileRow, lineCounts } from "./file.js";
import { confirmRestore } from "./restore.js";

const OPENED_AT_ONCE = 10;

export class FileList {
  /** By their files' keys, which sort as the server's paths do. */
  #rows = new Map();
  #list = el("ul", { onchange: () => this.#showFooter() });
  #footer = el("footer");
  #moreButton = el("button.link", { onclick: () => this.#showMore() }, "Show more files");
  #restoreButton = el("button.primary", { onclick: () => this.#restore() });
  #hasMore = false;
  #text = "";
  #asked = 0;
  element = el("div.files", this.#list, this.#footer);

  /** `route` gives the further pages. */
  constructor(scope, route = "files") {
    Object.assign(this, { scope, route });
  }

  get #files() {
    return [...this.#rows.values()].map((row) => row.file);
  }

  get #ticked() {
    return [...this.#rows].filter(([, row]) => row.box.checked).map(([key]) => key);
  }

  /** `page` is the first. Those that had been asked for beyond it are fetched again. */
  show(page) {
    const beyond = page.more ? this.#files.filter(({ key }) => key > page.files.at(-1).key) : [];
    this.#text = page.text;
    this.#asked++;
    this.#draw([...page.files, ...beyond], beyond.length ? this.#hasMore : page.more);
    if (beyond.length) this.#extend(page.files, beyond.at(-1).key);
  }

  openIfFew() {
    if (this.#rows.size <= OPENED_AT_ONCE) for (const row of this.#rows.values()) row.opener.toggle();
  }

  /** `paths` is how many changed in all, which is known without reading a long list to its end. */
  summary(paths) {
    const files = this.#files.filter(({ unit }) => !unit);
    if (this.#text) return el("span", "matching files only");
    if (this.#hasMore)
      return el("span", paths > files.length ? count(paths, "path") : `over ${count(files.length, "file")}`);
    if (!this.#rows.size) return null;
    const total = (side) => files.reduce((sum, { counts }) => sum + (counts?.[side] ?? 0), 0);
    const isCounted = files.every(({ counts }) => counts);
    return el(
      "span.summary",
      files.length ? count(files.length, "file") : this.#files[0].unit,
      isCounted && lineCounts([total(0), total(1)]),
    );
  }

  #draw(files, hasMore) {
    this.#rows = new Map(files.map(({ key }) => [key, this.#rows.get(key) ?? new FileRow(this.scope)]));
    for (const file of files) this.#rows.get(file.key).show(file);
    arrange(
      this.#list,
      [...this.#rows.values()].map((row) => row.element),
    );
    this.element.hidden = !files.length;
    this.#hasMore = hasMore;
    this.#showFooter();
  }

  /** Adds pages to `first` until they reach a key. */
  async #extend(first, reach) {
    const [turn, files] = [++this.#asked, [...first]];
    try {
      let page;
      do {
        page = await ask(this.route, { text: this.#text, ...this.scope, after: files.at(-1).key });
        files.push(...page.files);
      } while (page.more && files.at(-1).key < reach);
      if (turn === this.#asked) this.#draw(files, page.more);
    } catch (error) {
      fill(
        this.#footer,
        errorBanner(error, () => this.#extend(first, reach)),
      );
    }
  }

  async #showMore() {
    const shown = this.#rows.size;
    await this.#extend(this.#files, "");
    this.#list.children[shown]?.querySelector("button").focus();
  }

  #showFooter() {
    fill(this.#restoreButton, icon("undo"), `Restore ${count(this.#ticked.length, "file")}`);
    arrange(this.#footer, this.#hasMore && this.#moreButton, this.#ticked.length > 0 && this.#restoreButton);
  }

  #restore() {
    confirmRestore(this.#restoreButton.textContent, { ...this.scope, paths: this.#ticked });
  }
}
