// Groups the cards by session and turn, and updates them in place.

import { ask } from "./api.js";
import { Card } from "./card.js";
import { arrange, el } from "./dom.js";
import { confirmRestore } from "./restore.js";
import { short, Turn } from "./turn.js";

const HUES = 6;
const FEW_CARDS = 3;

export class Timeline {
  #cards = new Map();
  #parts = new Map();
  /** The filters that the cards answer. */
  #scope = null;

  constructor(element) {
    this.element = element;
  }

  get isEmpty() {
    return !this.#cards.size;
  }

  /** Differs when there is more to see. Cards in a folded turn do not count. */
  get #extent() {
    return this.element.querySelectorAll(".turn, .commands:not([hidden]) > *").length;
  }

  clear() {
    [this.#cards, this.#parts, this.#scope] = [new Map(), new Map(), null];
    this.element.replaceChildren();
  }

  async load(filters, isOlder) {
    const [scope, extent] = [JSON.stringify(filters), this.#extent];
    const isSame = scope === this.#scope;
    const oldest = [...this.#cards.keys()].at(-1);
    const known = [...this.#cards.values()].map((card) => card.data.version);
    const range = !isSame ? {} : isOlder ? { before: oldest } : { since: oldest, known };
    const page = await ask("timeline", { ...filters, ...range });
    if (!isSame) this.clear();
    this.#scope = scope;
    this.#takeCards(page, "before" in range);
    this.#regroup(page.workspace, { isSearch: Boolean(filters.text), isFirst: !isSame, isLive: "known" in range });
    return isOlder && page.more && this.#extent === extent ? this.load(filters, true) : page;
  }

  #takeCards(page, isOlder) {
    const cards = new Map(isOlder ? this.#cards : []);
    for (const data of page.cards) {
      const card = this.#cards.get(data.id) ?? new Card(data.id);
      if (data.kind) card.show(data, page.workspaces.find(({ key }) => key === page.workspace)?.name);
      cards.set(data.id, card);
    }
    this.#cards = cards;
  }

  /** Headings and turns are all siblings, so that a turn never has to leave its parent, which would reset it. */
  #regroup(workspace, { isSearch, isFirst, isLive }) {
    const parts = new Map();
    const reuse = (key, make) => parts.set(key, this.#parts.get(key) ?? make()).get(key);
    const turns = turnsOf(this.#cards.values(), isSearch);
    const newest = turns.find(({ labels }) => labels.turn);
    const elements = runsOf(turns).map((run) => [
      reuse(`session ${run.at(-1).key}`, () => sessionHeading(run[0].labels, workspace)),
      run.map((group) => {
        const isOpen = isLive || (isFirst && group === newest && group.cards.length <= FEW_CARDS);
        const turn = reuse(group.key, () => new Turn({ ...group.labels, workspace }, { isOpen, isSearch }));
        turn.element.classList.add(hueOf(group.labels.agent));
        turn.show(group.cards, this.#cards.keys().next().value);
        return turn.element;
      }),
    ]);
    this.#parts = parts;
    arrange(this.element, elements);
  }
}

/** A turn's cards stay together, where its newest one is. Those without a turn, and hits of a search, keep their order. */
function turnsOf(cards, isSearch) {
  const turns = [];
  const named = new Map();
  for (const card of cards) {
    const { agent, session, turn, id } = card.data;
    const [name, isGathered] = [JSON.stringify([agent, session, turn]), turn && !isSearch];
    let group = isGathered ? named.get(name) : turns.at(-1)?.name === name && turns.at(-1);
    if (!group) turns.push((group = { name, labels: { agent, session, turn }, cards: [] }));
    named.set(name, group);
    group.cards.push(card);
    group.key = isGathered ? name : `${name} ${id}`;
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

const hueOf = (agent) =>
  `hue-${agent ? [...agent].reduce((sum, letter) => sum + letter.codePointAt(0), 0) % HUES : "none"}`;

function sessionHeading({ agent, session }, workspace) {
  const undoButton = (text, title, labels) =>
    el("button.quiet", { onclick: () => confirmRestore(title, { ...labels, workspace }) }, text);
  return el(
    `header.session.${hueOf(agent)}`,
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
  );
}
