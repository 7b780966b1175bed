// What a turn did in the end: first what it lost, each with the way back, and then the rest.

import { ask } from "./api.js";
import { arrange, count, el, errorBanner, fill, icon, mention } from "./dom.js";
import { confirmRestore } from "./restore.js";

const FIRST_LOSSES = 4;
const MARKS = {
  running: ["accent", "running"],
  failed: ["warning", "failed"],
  partlyUndone: ["warning", "partly undone"],
  undone: ["done", "undone"],
};
// They are fetched one at a time, so that what the user asks for meanwhile does not wait behind them.
let queue = Promise.resolve();

export class Summary {
  #isQueued = false;
  #showsAll = false;
  #losses = el("ul.losses", { ariaLabel: "Lost" });
  /** The lines of the losses, by their JSON. */
  #lines = new Map();
  hadLosses = false;
  element = el("div.recap", { hidden: true });
  /** How its commands stand, for the turn's heading. */
  marks = el("span.summary");

  constructor(scope, onCount) {
    Object.assign(this, { scope, onCount });
  }

  refresh() {
    if (this.#isQueued) return;
    this.#isQueued = true;
    queue = queue.then(async () => {
      this.#isQueued = false;
      if (!this.element.isConnected) return;
      const answer = await ask("summary", this.scope).catch((error) => error);
      this.element.hidden = false;
      if (answer instanceof Error)
        fill(
          this.element,
          errorBanner(answer, () => this.refresh()),
        );
      else this.#show(answer);
    });
  }

  #show(answer) {
    const { losses, lossCount, changes } = answer;
    const shown = this.#showsAll ? losses : losses.slice(0, FIRST_LOSSES);
    const keys = shown.map((loss) => JSON.stringify(loss));
    this.#lines = new Map(keys.map((key, at) => [key, this.#lines.get(key) ?? lossLine(shown[at])]));
    this.hadLosses ||= lossCount > 0;
    this.onCount(answer.commands);
    fill(
      this.marks,
      Object.entries(MARKS).map(
        ([name, [tone, word]]) => answer[name] > 0 && el(`span.pill.${tone}`, `${answer[name]} ${word}`),
      ),
    );
    const showAll = () => {
      this.#showsAll = true;
      this.#show(answer);
    };
    const rest = `and ${(lossCount - shown.length).toLocaleString("en")} more`;
    arrange(this.#losses, [...this.#lines.values()]);
    arrange(
      this.element,
      lossCount ? this.#losses : el("p", verdict(answer)),
      lossCount > shown.length && (this.#showsAll ? el("p", rest) : el("button.link", { onclick: showAll }, rest)),
      changes.length > 0 &&
        el(
          "ul.changes",
          changes.map(([label, text]) => el("li", el("span", label), el("code", text))),
        ),
    );
  }
}

function verdict({ running, unguarded, changes }) {
  if (unguarded) return `No loss is known, but ${count(unguarded, "command")} ran with nothing saved.`;
  // What a command changed is known only once it has ended.
  if (running) return `Nothing lost so far, but ${count(running, "command")} still running.`;
  return changes.length ? "Nothing is lost." : "Nothing is lost, and none of its changes are left.";
}

function lossLine({ label, what, by, wayBack }) {
  const onclick = () => confirmRestore(`Get back what #${by.id} lost`, wayBack);
  return el(
    "li",
    el("strong", label),
    el("div", el("code.lost", what), el("span.mention", "by "), mention(by)),
    wayBack ? el("button", { onclick }, icon("undo"), "Get it back") : el("span.muted", "Cannot be taken back"),
  );
}
