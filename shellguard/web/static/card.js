// One checkpoint.

import { banner, count, el, fill, icon } from "./dom.js";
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
const clock = new Intl.DateTimeFormat(undefined, { timeStyle: "medium" });
const calendar = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

export class Card {
  element = el("article.card", { tabIndex: -1 });

  /** `home` is the place that goes without saying. */
  show(data, home) {
    const hadFocus = this.element.contains(document.activeElement);
    this.data = data;
    this.list = new FileList({ ids: [data.id] }, data.list, { earlier: this.list, isFrozen: data.state === "running" });
    this.element.id = `checkpoint-${data.id}`;
    this.element.ariaLabel = `Checkpoint ${data.id}`;
    this.element.classList.toggle("undone", data.undone && !data.partlyUndone);
    const summary = this.list.summary(data.claims);
    fill(
      this.element,
      el("header", el("div.what", title(data), el("div.facts", facts(data, home), summary)), action(data)),
      stateBanner(data),
      data.remainingCount > 0 && remaining(data),
      data.effects.length > 0 && banner("danger", el("strong", "Cannot be undone: "), data.effects.join("; ")),
      data.unsavedCount > 0 && unsaved(data),
      this.list.element,
    );
    if (hadFocus) this.element.focus({ preventScroll: true });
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
  const moment = new Date(data.started * 1000);
  const isToday = moment.toDateString() === new Date().toDateString();
  const [coverage, meaning, tone = ""] = COVERAGE[data.coverage] ?? [data.coverage, ""];
  const isCommand = data.kind === "command" || data.kind === "edit";
  return [
    el("span.id", `#${data.id}`),
    el(
      "time",
      { dateTime: moment.toISOString(), title: moment.toLocaleString() },
      (isToday ? clock : calendar).format(moment),
    ),
    data.agent && el("span.agent", data.agent),
    data.place !== home && el("span", "in ", el("code", data.place)),
    data.state === "running" && el("span.pill.accent", "running"),
    isCommand && data.exit !== null && el(`span.pill.${data.exit ? "danger" : ""}`, `exit ${data.exit}`),
    (isCommand || tone) && el(`span.pill.${tone}`, { title: meaning }, coverage),
    standing(data),
    data.pinned && el("span.pill", "pinned"),
  ];
}

function standing({ kind, state, undone, partlyUndone }) {
  const word = kind === "undo" ? "redone" : "undone";
  if (partlyUndone) return el("span.pill.warning", `partly ${word}`);
  return undone && state !== "rolled-back" && el("span.pill.done", word);
}

function remaining({ remaining: names, remainingCount }) {
  const rest = remainingCount > names.length ? ` and ${count(remainingCount - names.length, "more path")}` : "";
  return banner("warning", el("strong", "Still in force: "), names.join(", "), rest);
}

function action({ id, kind, state, list, ...data }) {
  const undone = data.undone && !data.remainingCount;
  const button = (symbol, text, heading, scope) =>
    el(
      undone ? "button.quiet" : "button",
      { onclick: () => confirmRestore(heading, { ids: [id], ...scope }) },
      icon(symbol),
      text,
    );
  if (state === "running" || (undone && (state === "rolled-back" || !list.files.length))) return null;
  if (kind === "snapshot") return button("undo", "Roll back", `Roll back to snapshot #${id}`, { rollback: true });
  if (kind === "undo") return !undone && button("redo", "Redo", `Redo what #${id} took back`);
  return button("undo", undone ? "Undo again" : "Undo", `Undo #${id}`);
}

function stateBanner({ kind, state, exit, list, undone }) {
  const say = (heading, text) => banner("warning", el("strong", heading), " ", text);
  if (state === "interrupted") return say("Interrupted.", "It never reported back, so its work may be half done.");
  if (state === "rolled-back" && !list.files.length) return say("This edit failed.", "The file was left as it was.");
  if (state === "rolled-back") {
    const outcome = undone ? "so its changes were undone" : "but changes of it are in force";
    return say(undone ? "Rolled back." : "Failed.", `It or its check failed, ${outcome}.`);
  }
  return kind === "edit" && exit > 0 && say("This edit failed.", `Its exit status was ${exit}.`);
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
