// The dialog that previews a restore, carries it out, and reports what came of it.

import { ask } from "./api.js";
import { openDialog } from "./dialog.js";
import { banner, count, el, errorBanner, fill, icon, sentence } from "./dom.js";

// The command line's labels, worst first, each with its tone and its heading before and after.
const GROUPS = {
  "never saved": ["danger", "Cannot come back: never saved", "Not restored: never saved"],
  kept: ["warning", "Will be kept as it is now", "Kept as it is now"],
  merged: ["accent", "Will be merged with later edits", "Merged with later edits"],
  restored: ["success", "Will be restored", "Restored"],
  removed: ["done", "Will be removed", "Removed"],
};
const OPTIONS = {
  inferred: ["Also take back changes whose author is unsure", "You or another program may have made them."],
  all: ["Overwrite later edits too", "They are saved first, so Redo brings them back."],
};

/** `scope` names checkpoints by `ids` or by labels, and may hold `paths`, `rollback` and the options. */
export function confirmRestore(title, scope, onDone = () => {}) {
  new Restore(openDialog(title), scope, onDone).preview();
}

class Restore {
  #asked = 0;

  constructor(dialog, scope, onDone) {
    Object.assign(this, dialog, { scope: { ...scope }, onDone });
    this.offered = new Set(scope.rollback || scope.all ? ["all"] : []);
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
      for (const remedy of report.remedies) this.offered.add(remedy);
      fill(this.content, describe(report, false), this.#options());
      const go = el(
        "button.primary",
        { onclick: () => this.#carryOut(report) },
        report.kind === "redo" ? "Redo" : "Restore",
      );
      this.#buttons("Cancel", go);
    }
    (this.content.querySelector(`[name=${focused}]`) ?? this.footer.firstChild).focus();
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
    document.dispatchEvent(new Event("restored"));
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
      new Restore(this, scope, () => {}).preview();
    };
    const hasActed = ["restored", "merged", "removed"].some((label) => label in report.groups);
    const [symbol, back] = report.kind === "redo" ? ["undo", "Undo"] : ["redo", "Redo"];
    const overwrite = next("Overwrite what was kept", { ids: report.ids, paths: report.kept, all: true });
    fill(this.content, outcome(report, hasActed), describe(report, true));
    this.#buttons(
      "Close",
      report.kept.length > 0 && el("button", { onclick: overwrite }, "Overwrite what was kept"),
      hasActed &&
        el("button", { onclick: next(`${back}: take back #${report.id}`, { ids: [report.id] }) }, icon(symbol), back),
    );
    this.onDone();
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

function outcome({ exit, groups }, hasActed) {
  if (!exit) return banner("success", el("strong", hasActed ? "Done." : "There was nothing to change."));
  const shortfall = (label, noun, text) => label in groups && `${count(groups[label].count, noun)} ${text}`;
  const shortfalls = [
    shortfall("kept", "path", "kept"),
    shortfall("never saved", "path", "never saved"),
    shortfall("stays done", "effect", "not undone"),
  ];
  return banner(
    "warning",
    el("strong", hasActed ? "Done in part: " : "No file was changed: "),
    `${shortfalls.filter(Boolean).join(", ")}.`,
  );
}

function describe({ headline, groups, place, warnings }, isDone) {
  const { "stays done": effects, unchanged, ...rest } = groups;
  const lines = headline.map((line) => el("div", line));
  const stays = isDone ? "stay. Restoring files did not" : "will stay. Restoring files cannot";
  const sections = Object.keys(GROUPS).map((label) => label in rest && section(GROUPS[label], rest[label], isDone));
  const notes = Object.entries(rest).filter(([label]) => !(label in GROUPS));
  return [
    warnings.map((warning) => banner("warning", warning)),
    el("div.headline", lines, el("div.muted", `in ${place}`)),
    effects && banner("danger", el("strong", `These changes ${stays} take them back:`), list(effects)),
    sections,
    unchanged && el("p.muted", `${sentence(unchanged.rows[0])}.`),
    notes.map(([label, { rows }]) => rows.map((row) => el("p.muted", `${sentence(label)}: ${row}`))),
  ];
}

function section([tone, before, after], group, isDone) {
  const heading = el("h3", isDone ? after : before, el("span.counter", group.count.toLocaleString("en")));
  return el(`section.outcome.${tone}`, heading, list(group));
}

function list({ rows, count: total }) {
  const items = rows.map((row) => el("li", row));
  return el("ul", items, total > rows.length && el("li.muted", `and ${count(total - rows.length, "more line")}`));
}
