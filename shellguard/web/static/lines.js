// Draws a diff's rows. A row from the server is [mark, old number, new number, pieces].

import { el } from "./dom.js";

const TONES = { "+": "addition", "-": "deletion", " ": "context" };

const textOf = (row) => row[3].map(([, text]) => text).join("");

export function body(rows, isSplit) {
  const element = el("tbody");
  const line = (...cells) => element.append(el("tr", cells));
  for (let index = 0; index < rows.length;) {
    const row = rows[index];
    if (row[0] === "@") {
      line(
        el("td.hunk.number", { colSpan: isSplit ? 1 : 2 }),
        el("td.hunk", { colSpan: isSplit ? 3 : 1 }, textOf(row)),
      );
      index++;
      continue;
    }
    const take = (mark) => {
      const run = [];
      for (; rows[index]?.[0] === mark || rows[index]?.[0] === "\\"; index++) run.push(rows[index]);
      return run;
    };
    if (row[0] === " " || row[0] === "\\") {
      for (const same of take(" ")) {
        if (isSplit) line(number(same, 1), code(same), number(same, 2), code(same));
        else line(number(same, 1), number(same, 2), code(same));
      }
      continue;
    }
    const [old, now] = [take("-"), take("+")];
    if (isSplit) {
      for (let at = 0; at < Math.max(old.length, now.length); at++) {
        line(number(old[at], 1), code(old[at], now[at]), number(now[at], 2), code(now[at], old[at]));
      }
    } else {
      for (const [side, other] of [
        [old, now],
        [now, old],
      ]) {
        side.forEach((one, at) => line(number(one, 1), number(one, 2), code(one, other[at])));
      }
    }
  }
  return element;
}

const toneOf = (row) => (row ? (TONES[row[0]] ?? "aside") : "blank");

/** Numbers and signs are drawn by the style sheet, so that selecting lines copies only the code. */
function number(row, column) {
  const cell = el(`td.number.${toneOf(row)}`);
  if (row?.[column]) cell.dataset.number = row[column];
  return cell;
}

function code(row, partner) {
  const cell = el(`td.code.${toneOf(row)}`);
  if (!row) return cell;
  const [start, end] =
    partner && row[0] in TONES && partner[0] in TONES ? differing(textOf(row), textOf(partner)) : [0, 0];
  const mark = el("mark");
  let offset = 0;
  for (const [style, text] of row[3]) {
    const [from, to] = [start, end].map((edge) => Math.max(edge - offset, 0));
    const piece = (part) => (style ? el(`span.${style}`, part) : part);
    const [before, inside, after] = [text.slice(0, from), text.slice(from, to), text.slice(to)];
    if (before) cell.append(piece(before));
    if (inside) cell.appendChild(mark).append(piece(inside));
    if (after) cell.append(piece(after));
    offset += text.length;
  }
  return cell;
}

/** The span of `text`, in whole words, that differs from `other`. It is empty where the lines share little. */
function differing(text, other) {
  const [ours, theirs] = [text, other].map((line) => line.match(/[\p{L}\p{N}_]+|[^]/gu) ?? []);
  const most = Math.min(ours.length, theirs.length);
  let [head, tail] = [0, 0];
  while (head < most && ours[head] === theirs[head]) head++;
  while (head + tail < most && ours.at(-1 - tail) === theirs.at(-1 - tail)) tail++;
  const [prefix, suffix] = [ours.slice(0, head).join(""), ours.slice(ours.length - tail).join("")];
  const isAlike = (prefix + suffix).trim().length >= Math.min(text.trim().length, other.trim().length) / 3;
  return isAlike ? [prefix.length, text.length - suffix.length] : [0, 0];
}
