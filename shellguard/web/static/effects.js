// What a command changed beyond files, and whether that can be taken back.

import { Diff, Opener } from "./diff.js";
import { arrange, banner, el, icon } from "./dom.js";
import { confirmRestore } from "./restore.js";

export class Effects {
  element = el("div.effects");

  constructor(id) {
    this.id = id;
  }

  show({ state, lastingEffects, savedEffects, undoneEffects }) {
    const say = (tone, heading, effects) =>
      effects.length > 0 && banner(tone, el("strong", heading), effects.join("; "));
    const saved = say("accent", "Saved first, so it can be undone: ", savedEffects);
    const onclick = () => confirmRestore(`Undo #${this.id} with its effects`, { ids: [this.id], effects: true });
    if (saved && state !== "running") saved.append(el("button", { onclick }, icon("undo"), "Undo with effects"));
    this.opener?.diff?.reload();
    arrange(
      this.element,
      say("danger", "Cannot be undone: ", lastingEffects),
      saved,
      say("success", "Taken back: ", undoneEffects),
      (saved || undoneEffects.length > 0) && (this.rows ??= this.#makeRows()),
    );
  }

  #makeRows() {
    this.opener = new Opener(() => new Diff({ ids: [this.id], effects: true }, `#${this.id}`));
    this.opener.label("What it changed there");
    return el("ul", el("li.file", el("div.heading", this.opener.button)));
  }
}
