// One checkpoint.

import { arrange, banner, count, el, fill, icon, sentence, time } from "./dom.js";
import { Effects } from "./effects.js";
import { FileList } from "./files.js";
import { confirmRestore } from "./restore.js";

const COMMAND_LINES = 3;
const COMMAND_CHARACTERS = 240;
const COVERAGE = {
  complete: ["fully saved", "Everything that it could change was saved first."],
  traced: ["traced", "Every file that it was seen to touch was saved first."],
  workspace: ["workspace saved", "The workspace was saved first. Changes outside it may have been missed."],
  partial: ["partly saved", "Something that it could change was not saved.", "warning"],
  none: ["nothing saved", "It ran without protection.", "danger"],
};

export class Card {
  #what = el("div.what");
  #button = el("button");
  #notes = el("div");

  constructor(id) {
    [this.list, this.effects] = [new FileList({ ids: [id] }), new Effects(id)];
    this.element = el(
      "article.card",
      { id: `checkpoint-${id}`, ariaLabel: `Checkpoint ${id}`, tabIndex: -1 },
      el("header", this.#what, this.#button),
      this.#notes,
      this.effects.element,
      this.list.element,
    );
  }

  /** `home` is the place that goes without saying. */
  show(data, home) {
    const hadFocus = this.element.contains(document.activeElement);
    this.data = data;
    this.list.show(data.list);
    this.effects.show(data);
    this.element.classList.toggle("undone", data.undone && !data.partlyUndone);
    fill(this.#what, title(data), el("div.facts", facts(data, home), this.list.summary(data.claims)));
    this.#showAction(action(data));
    arrange(
      this.#notes,
      stateBanner(data),
      data.remainingCount > 0 && remaining(data),
      data.unsavedCount > 0 && unsaved(data),
    );
    if (hadFocus && (!this.element.contains(document.activeElement) || document.activeElement.hidden))
      this.element.focus({ preventScroll: true });
  }

  #showAction(offer) {
    this.#button.hidden = !offer;
    if (!offer) return;
    const { symbol = "undo", text, heading, scope, isQuiet } = offer;
    fill(this.#button, icon(symbol), text).className = isQuiet ? "quiet" : "";
    this.#button.onclick = () => confirmRestore(heading, { ids: [this.data.id], ...scope });
  }
}

function title({ kind, command, undid, undidCount }) {
  if (kind === "snapshot") return el("div.command", el("span.verb", "Snapshot"), command !== "snapshot" && command);
  if (undid.length) {
    const rest = undidCount - undid.length;
    const line = (one) => {
      const name = `${one.whole ? "" : "part of "}#${one.id}`;
      if (kind === "redo") return el("span.verb", `Redid what ${name} took back`);
      return [el("span.verb", `Undid ${name}`), el("code", one.command)];
    };
    return [
      undid.map((one) => el("div.command", line(one))),
      rest > 0 && el("div.command", el("span.verb", `and ${count(rest, "earlier command")}`)),
    ];
  }
  const start = command.split("\n", COMMAND_LINES).join("\n").slice(0, COMMAND_CHARACTERS);
  const code = el("code", start);
  const more = el("button.link", { ariaExpanded: "false" }, "show all");
  more.onclick = () => {
    const isOpen = more.ariaExpanded === "true";
    fill(code, isOpen ? start : command);
    fill(more, isOpen ? "show all" : "show less").ariaExpanded = String(!isOpen);
  };
  return el("div.command", code, start !== command && more);
}

function facts(data, home) {
  const [coverage, meaning, tone = ""] = COVERAGE[data.coverage] ?? [data.coverage, ""];
  const isCommand = data.kind === "command" || data.kind === "edit";
  // Beside an effect that was not saved, "fully" would promise too much.
  const reach = data.lastingEffects.length && data.coverage === "complete" ? "files saved" : coverage;
  return [
    el("span.id", `#${data.id}`),
    time(data.started),
    data.agent && el("span.agent", data.agent),
    data.place !== home && el("span", "in ", el("code", data.place)),
    data.state === "running" && el("span.pill.accent", "running"),
    isCommand && data.exit !== null && el(`span.pill.${data.exit ? "danger" : ""}`, `exit ${data.exit}`),
    (isCommand || tone) && el(`span.pill.${tone}`, { title: meaning }, reach),
    standing(data),
    data.pinned && el("span.pill", "pinned"),
  ];
}

/** The return of saved versions is of the same kind, but took no checkpoint back. */
const isUndo = ({ kind, undidCount }) => kind === "undo" && undidCount > 0;

function standing(data) {
  const word = isUndo(data) ? "redone" : "undone";
  if (data.partlyUndone) return el("span.pill.warning", `partly ${word}`);
  return data.undone && data.state !== "rolled-back" && el("span.pill.done", word);
}

function remaining({ state, remaining: names, remainingCount }) {
  const rest = remainingCount > names.length ? ` and ${count(remainingCount - names.length, "more path")}` : "";
  const heading = state === "rolled-back" ? "Not put back: " : "Still in force: ";
  return banner("warning", el("strong", heading), names.join(", "), rest);
}

function action(data) {
  const { id, kind, state, list } = data;
  const undone = data.undone && !data.remainingCount;
  if (state === "running" || (undone && (state === "rolled-back" || !list.files.length))) return null;
  // The banner of its effects has the only button that would do anything.
  if (data.savedEffects.length && !list.files.length) return null;
  if (kind === "snapshot")
    return { text: "Roll back", heading: `Roll back to snapshot #${id}`, scope: { rollback: true } };
  if (isUndo(data)) return !undone && { symbol: "redo", text: "Redo", heading: `Redo what #${id} took back` };
  return { text: undone ? "Undo again" : "Undo", heading: `Undo #${id}`, isQuiet: undone };
}

function stateBanner({ kind, state, exit, failure, claims, remainingCount }) {
  const say = (heading, ...text) => banner("warning", el("strong", heading), " ", text.filter(Boolean).join(" "));
  const reason = failure ? `${sentence(failure)}.` : exit > 0 && `It exited with status ${exit}.`;
  if (state === "interrupted") return say("Interrupted.", "It never reported back, so its work may be half done.");
  if (state !== "rolled-back") return kind === "edit" && exit > 0 && say("This edit failed.", reason);
  if (remainingCount) return say(exit ? "Failed." : "Rejected.", reason);
  if (kind === "edit" && !claims) return say("This edit failed.", reason, "The file was left as it was.");
  return say("Rolled back.", reason, "Its files were put back.");
}

function unsaved({ unsaved: reasons, unsavedCount }) {
  const rest = unsavedCount - reasons.length;
  return el(
    "details.unsaved",
    el("summary", `${count(unsavedCount, "path")} not saved`),
    el(
      "ul",
      reasons.map((reason) => el("li", reason)),
      rest > 0 && el("li", `and ${count(rest, "more path")}`),
    ),
  );
}
