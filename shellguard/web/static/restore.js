// The dialog that previews a restore, carries it out, and reports what came of it.

import { ask } from "./api.js";
import { openDialog } from "./dialog.js";
import { banner, el, errorBanner, fill, icon } from "./dom.js";
import { describe, hasActed, outcome, reachOfRollback } from "./report.js";

const OVERWRITE = "Overwrite what was kept";
const OPTIONS = {
  effects: ["Also take back the effects that were saved", "This writes to the database or service itself."],
  inferred: ["Also take back changes whose author is unsure", "You or another program may have made them."],
  all: ["Overwrite later edits too", "Yours and other agents'. They are saved first, so Redo brings them back."],
};

/** `scope` names checkpoints by `ids` or by labels, or `saved` versions. It may hold `paths`, `rollback` and options. */
export function confirmRestore(title, scope) {
  new Restore(openDialog(title), scope).preview();
}

class Restore {
  #asked = 0;

  constructor(dialog, scope) {
    Object.assign(this, dialog, { scope: { ...scope } });
    this.offered = new Set(Object.keys(OPTIONS).filter((name) => scope[name] || (name === "all" && scope.rollback)));
    fill(this.content, el("p.muted", "Working out what would happen…"));
  }

  async preview(focused) {
    const turn = ++this.#asked;
    this.#buttons("Cancel", el("button.primary", { disabled: true }, "Restore"));
    const report = await ask("preview", this.scope).catch((error) => error);
    if (turn !== this.#asked) return;
    if (report instanceof Error) {
      fill(this.content, errorBanner(report), this.#options());
      this.#buttons("Close");
    } else {
      this.#showPreview(report);
    }
    (this.content.querySelector(`[name=${focused}]`) ?? this.footer.firstChild).focus();
  }

  #showPreview(report) {
    for (const remedy of report.remedies) this.offered.add(remedy);
    if (report.hasSavedEffects && !this.scope.paths?.length) this.offered.add("effects");
    fill(
      this.content,
      !report.acts && banner("warning", el("strong", "Nothing would change.")),
      report.acts && this.scope.rollback && reachOfRollback(report, this.scope),
      describe(report, false),
      this.#options(),
    );
    const verb = report.kind === "redo" ? "Redo" : "Restore";
    if (report.acts) this.#buttons("Cancel", el("button.primary", { onclick: () => this.#carryOut(report) }, verb));
    else this.#buttons("Close");
  }

  async #carryOut({ ids }) {
    // Closing would not stop it, and would hide what came of it.
    this.element.oncancel = (event) => event.preventDefault();
    this.#buttons("Cancel", el("button.primary", "Restoring…"));
    for (const control of this.element.querySelectorAll("button, input")) control.disabled = true;
    const report = await ask("restore", { ...this.scope, ids }).catch((error) => error);
    this.element.oncancel = null;
    this.closer.disabled = false;
    if (!this.element.isConnected) document.body.appendChild(this.element).showModal();
    if (report instanceof Error) this.#showFailure(report);
    else this.#showResult(report);
    this.footer.firstChild.focus();
    document.dispatchEvent(new Event("changed"));
  }

  #showFailure(error) {
    const doubt =
      !error.status &&
      el("p", "It may have been carried out all the same. ", el("code", "shellguard log"), " will tell.");
    fill(this.content, errorBanner(error), doubt);
    this.#buttons("Close", el("button", { onclick: () => this.preview() }, "Preview again"));
  }

  #showResult(report) {
    const next = (title, scope) => () => {
      fill(this.heading, title);
      new Restore(this, scope).preview();
    };
    const { saved, at, effects, paths } = this.scope;
    const [symbol, back] = report.kind === "redo" || saved ? ["undo", "Undo"] : ["redo", "Redo"];
    const forced = { ids: report.ids, paths: report.kept.length ? report.kept : paths, saved, at, effects, all: true };
    fill(this.content, outcome(report), describe(report, true));
    this.#buttons(
      "Close",
      report.remedies.length > 0 && el("button", { onclick: next(OVERWRITE, forced) }, OVERWRITE),
      hasActed(report) &&
        el("button", { onclick: next(`${back}: take back #${report.id}`, { ids: [report.id] }) }, icon(symbol), back),
    );
  }

  #buttons(dismissal, ...others) {
    fill(this.footer, el("button", { onclick: () => this.element.close() }, dismissal), others);
  }

  #options() {
    return Object.entries(OPTIONS)
      .filter(([name]) => this.offered.has(name))
      .map(([name, [text, detail]]) => {
        const onchange = ({ target }) => {
          this.scope[name] = target.checked;
          this.preview(name);
        };
        const box = el("input", { type: "checkbox", name, checked: Boolean(this.scope[name]), onchange });
        return el("label.option", box, el("span", text, el("small", detail)));
      });
  }
}
