// Groups the cards by session and turn, and updates them in place.

import { ask } from "./api.js";
import { Card } from "./card.js";
import { arrange, el, errorBanner, fill, icon } from "./dom.js";
import { FileList } from "./files.js";
import { confirmRestore } from "./restore.js";

const HUES = 6;
const short = (name) => (name.length > 20 ? name.slice(0, 8) : name);
const isCommand = ({ data }) => data.kind === "command" || data.kind === "edit";

export class Timeline {
  #cards = new Map();
  #groups = new Map();
  /** The filters that the cards answer. */
  scope = null;

  constructor(element) {
    this.element = element;
  }

  get isEmpty() {
    return !this.#cards.size;
  }

  get oldest() {
    return [...this.#cards.keys()].at(-1);
  }

  /** What a refresh has to cover, and what it need not send again. */
  get loaded() {
    const known = [...this.#cards.values()].map((card) => card.data.version);
    return { since: this.oldest, known };
  }

  show(page, scope, isOlder) {
    if (scope !== this.scope) [this.#cards, this.#groups] = [new Map(), new Map()];
    const cards = new Map(isOlder ? this.#cards : []);
    for (const data of page.cards) {
      const card = this.#cards.get(data.id) ?? new Card();
      if (data.kind) card.show(data, page.workspaces.find(({ key }) => key === page.workspace)?.name);
      cards.set(data.id, card);
    }
    [this.#cards, this.scope] = [cards, scope];
    this.#regroup(page.workspace);
  }

  /** Moves the focus to the next card, or the one before. */
  step(direction) {
    const cards = [...this.element.querySelectorAll(".card")];
    const current = cards.findIndex((card) => card.contains(document.activeElement));
    cards[current < 0 ? 0 : current + direction]?.focus();
  }

  #regroup(workspace) {
    const groups = new Map();
    const reuse = (key, make) => groups.set(key, this.#groups.get(key) ?? make()).get(key);
    const sections = runsOf(turnsOf(this.#cards.values())).map((turns) => {
      const session = reuse(`session ${turns.at(-1).key}`, () => sessionSection(turns[0].labels, workspace));
      const parts = turns.map(({ key, labels, cards }) => {
        const turn = reuse(key, () => new Turn(labels, workspace));
        turn.show(cards);
        return turn.element;
      });
      arrange(session, [session.firstElementChild, ...parts]);
      return session;
    });
    this.#groups = groups;
    arrange(this.element, sections);
  }
}

/** A turn's cards stay together, where its newest one is. Cards without a turn stay where they are. */
function turnsOf(cards) {
  const turns = [];
  const named = new Map();
  for (const card of cards) {
    const { agent, session, turn, id } = card.data;
    const name = JSON.stringify([agent, session, turn]);
    let group = turn ? named.get(name) : turns.at(-1)?.name === name && turns.at(-1);
    if (!group) turns.push((group = { name, labels: { agent, session, turn }, cards: [] }));
    named.set(name, group);
    group.cards.push(card);
    group.key = turn ? name : `${name} ${id}`;
  }
  return turns;
}

function runsOf(turns) {
  const runs = [];
  for (const turn of turns) {
    const last = runs.at(-1)?.[0].labels;
    if (last?.agent === turn.labels.agent && last.session === turn.labels.session) runs.at(-1).push(turn);
    else runs.push([turn]);
  }
  return runs;
}

function sessionSection({ agent, session }, workspace) {
  const undoButton = (text, title, labels) =>
    el("button.quiet", { onclick: () => confirmRestore(title, { ...labels, workspace }) }, text);
  const hue = agent ? [...agent].reduce((sum, letter) => sum + letter.codePointAt(0), 0) % HUES : "none";
  return el(
    `section.session.hue-${hue}`,
    el(
      "header",
      el(
        "h2",
        el("span.agent", agent ?? "You"),
        session && el("span.label", { title: session }, "session ", el("code", short(session))),
      ),
      el(
        "div.actions",
        session && undoButton("Undo session", `Undo session ${short(session)}`, { agent, session }),
        agent && undoButton("Undo agent", `Undo all that ${agent} did${workspace ? " here" : ""}`, { agent }),
      ),
    ),
  );
}

class Turn {
  #total = el("div.card.total", { hidden: true, tabIndex: -1 });
  #toggle = el(
    "button.quiet",
    { ariaExpanded: "false", onclick: () => this.#toggleTotal() },
    icon("diff"),
    "Turn diff",
  );
  #versions = "";

  constructor(labels, workspace) {
    this.scope = { ...labels, workspace };
    this.title = labels.turn && `turn ${short(labels.turn)}`;
    this.undo = el(
      "button.quiet",
      { onclick: () => confirmRestore(`Undo ${this.title}`, this.scope) },
      icon("undo"),
      "Undo turn",
    );
    this.header =
      labels.turn &&
      el(
        "header",
        el("h3", { title: labels.turn }, "Turn ", el("code", short(labels.turn))),
        el("div.actions", this.#toggle, this.undo),
      );
    this.element = el("section.turn");
  }

  show(cards) {
    arrange(this.element, [...(this.header ? [this.header, this.#total] : []), ...cards.map((card) => card.element)]);
    const versions = cards
      .filter(isCommand)
      .map(({ data }) => data.version)
      .join();
    if (versions !== this.#versions && !this.#total.hidden) this.#loadTotal();
    this.#versions = versions;
  }

  #toggleTotal() {
    this.#total.hidden = !this.#total.hidden;
    this.#toggle.ariaExpanded = String(!this.#total.hidden);
    if (!this.#total.hidden) this.#loadTotal();
  }

  async #loadTotal() {
    try {
      const list = new FileList(this.scope, await ask("files", this.scope), { open: true, earlier: this.list });
      this.list = list;
      const summary = list.summary() ?? "It left every file as it found it.";
      fill(
        this.#total,
        el("header", el("div.what", el("strong", `All of ${this.title}`), el("div.facts", summary))),
        list.element,
      );
    } catch (error) {
      fill(
        this.#total,
        errorBanner(error, () => this.#loadTotal()),
      );
    }
  }
}
