// One turn: its prompt, its summary, its whole diff, and its cards, which fold away.

import { ask } from "./api.js";
import { arrange, count, el, errorBanner, fill, icon, time } from "./dom.js";
import { FileList } from "./files.js";
import { confirmRestore } from "./restore.js";
import { Summary } from "./summary.js";

const TITLE_CHARACTERS = 60;
export const short = (name) => (name.length > 20 ? name.slice(0, 8) : name);
const isCommand = ({ data }) => data.kind === "command" || data.kind === "edit";

/** Without a `turn` in its scope, it is just a run of cards. */
export class Turn {
  #heading = el("h3");
  #when = el("span");
  #commands = el("div.commands");
  #fold = el("button.quiet.fold", { onclick: () => this.#unfold(this.#commands.hidden) });
  #versions = "";
  #newest = 0;
  element = el("section.turn", { tabIndex: -1 }, this.#commands);

  constructor(scope, { isOpen, isSearch }) {
    this.scope = scope;
    if (!scope.turn) return;
    this.total = new Total(scope);
    this.summary = isSearch ? null : new Summary(scope, (commands) => this.#showFold(count(commands, "command")));
    const ways = [
      this.total.button,
      this.#way("history", "Roll back to before", "Roll back to before", { rollback: true }),
      this.#way("undo", "Undo turn", "Undo"),
    ];
    const facts = el("div.facts", this.#when, this.summary?.marks);
    const header = el("header", { tabIndex: -1 }, this.#heading, el("div.actions", ways), facts);
    arrange(this.element, header, this.summary?.element, this.total.element, !isSearch && this.#fold, this.#commands);
    this.#showFold("Commands");
    this.#unfold(isOpen || isSearch);
    this.#commands.addEventListener("wanted", () => this.#unfold(true));
  }

  /** `newest` is the id of the page's newest card, which may have brought back what this turn lost. */
  show(cards, newest) {
    arrange(
      this.#commands,
      cards.map((card) => card.element),
    );
    if (!this.scope.turn) return;
    const versions = cards.map(({ data }) => data.version).join();
    const hasChanged = versions !== this.#versions;
    if (hasChanged) this.#showHeading(cards[0].data);
    if (hasChanged) this.total.refresh();
    if (!cards.some(isCommand)) this.#unfold(true);
    else if (hasChanged || (newest !== this.#newest && this.summary?.hadLosses)) this.summary?.refresh();
    [this.#versions, this.#newest] = [versions, newest];
  }

  #showHeading({ prompt, started }) {
    const { turn } = this.scope;
    const start = prompt.length > TITLE_CHARACTERS ? `${prompt.slice(0, TITLE_CHARACTERS)}…` : prompt;
    this.title = prompt ? `“${start}”` : `turn ${short(turn)}`;
    fill(this.#heading, prompt ? `“${prompt}”` : ["Turn ", el("code", short(turn))]).title = `Turn ${turn}`;
    fill(this.#when, time(started));
  }

  #way(symbol, text, verb, more) {
    const onclick = () => confirmRestore(`${verb} ${this.title}`, { ...this.scope, ...more });
    return el("button.quiet", { onclick }, icon(symbol), text);
  }

  #showFold(text) {
    fill(this.#fold, icon("chevron"), text);
  }

  #unfold(isOpen) {
    this.#commands.hidden = !isOpen;
    this.#fold.ariaExpanded = String(isOpen);
  }
}

/** Each file from before the turn's first change to after its last. */
class Total {
  #facts = el("div.facts");
  #header = el("header", el("div.what", el("strong", "The whole turn"), this.#facts));
  #asked = 0;
  #isNew = true;
  element = el("div.card.total", { hidden: true, tabIndex: -1 });
  button = el("button.quiet", { ariaExpanded: "false", onclick: () => this.#toggle() }, icon("diff"), "Turn diff");

  constructor(scope) {
    this.list = new FileList(scope);
  }

  async refresh() {
    const turn = ++this.#asked;
    // Once closed, it must not keep what a `forget` may have purged.
    if (this.element.hidden) return this.#reset();
    const page = await ask("files", this.list.scope).catch((error) => error);
    if (turn !== this.#asked) return;
    if (page instanceof Error) return this.#reset(errorBanner(page, () => this.refresh()));
    this.list.show(page);
    fill(this.#facts, this.list.summary() ?? "It left every file as it found it.");
    arrange(this.element, this.#header, this.list.element);
    if (this.#isNew) this.list.openIfFew();
    this.#isNew = false;
  }

  #reset(banner) {
    [this.list, this.#isNew] = [new FileList(this.list.scope), true];
    fill(this.element, banner);
  }

  #toggle() {
    this.element.hidden = !this.element.hidden;
    this.button.ariaExpanded = String(!this.element.hidden);
    this.refresh();
  }
}
