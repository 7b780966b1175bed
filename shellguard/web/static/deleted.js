// The files that are gone and have a saved copy: a card for each command that deleted some.

import { ask } from "./api.js";
import { arrange, count, el, fill, icon, time } from "./dom.js";
import { FileList } from "./files.js";
import { confirmRestore } from "./restore.js";

export class Deleted {
  #groups = new Map();
  #pages = 1;
  /** The filters that the cards answer. */
  #scope = null;

  constructor(element) {
    this.element = element;
  }

  get isEmpty() {
    return !this.#groups.size;
  }

  clear() {
    [this.#groups, this.#pages, this.#scope] = [new Map(), 1, null];
    this.element.replaceChildren();
  }

  async load(filters, isOlder) {
    const scope = JSON.stringify(filters);
    const pages = scope === this.#scope ? this.#pages + isOlder : 1;
    const page = await ask("deleted", { ...filters, pages });
    if (scope !== this.#scope) this.clear();
    [this.#scope, this.#pages] = [scope, pages];
    this.#groups = new Map(page.groups.map(({ name }) => [name, this.#groups.get(name) ?? new Group(name, filters)]));
    arrange(
      this.element,
      page.groups.map((data) => this.#groups.get(data.name).show(data)),
    );
    return page;
  }
}

class Group {
  #what = el("div.what");
  #button = el("button");

  constructor(group, filters) {
    this.list = new FileList({ ...filters, group, saved: true }, "deleted-files");
    this.element = el("article.card", { tabIndex: -1 }, el("header", this.#what, this.#button), this.list.element);
  }

  show({ by, time: seconds, count: total, paths, list }) {
    const files = count(total, "file");
    const title = by
      ? [el("span.verb", "Deleted by"), el("code", by.command)]
      : el("span.verb", "Deleted or moved outside the guard");
    const facts = by
      ? [el("span.id", `#${by.id}`), time(seconds), el("span", `by ${by.agent ?? "you"}`)]
      : el("span", "last seen ", time(seconds));
    fill(this.#what, el("div.command", title), el("div.facts", facts, el("span", files)));
    // Too many to name come back with an undo of their command.
    const [text, scope] = paths.length
      ? [total > 1 ? "Restore all" : "Restore", { saved: true, paths }]
      : ["Undo", { ids: [by?.id] }];
    fill(this.#button, icon("undo"), text).hidden = !paths.length && !by;
    this.#button.onclick = () => confirmRestore(paths.length ? `Restore ${files}` : `Undo #${by.id}`, scope);
    this.list.show(list);
    return this.element;
  }
}
