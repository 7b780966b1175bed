// Builds elements. A string always becomes a text node, so nothing that users wrote can become markup.

const NOTHING_TO_DO = 409;
const clock = new Intl.DateTimeFormat(undefined, { timeStyle: "medium" });
const calendar = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
const ICONS = {
  alert: "M8 2 1.5 13.5h13zM8 6.5v3M8 11.5v.01",
  check: "M3 8.5 6.5 12 13 4.5",
  chevron: "M6 4l4 4-4 4",
  clock: "M8 1.75a6.25 6.25 0 1 0 0 12.5 6.25 6.25 0 0 0 0-12.5zM8 4.5V8l2.5 1.5",
  close: "M4 4l8 8M12 4l-8 8",
  copy: "M6 6h8v8H6zM3.5 10H2V2h8v1.5",
  diff: "M8 2v7M4.5 5.5h7M4.5 13h7",
  download: "M8 2v8M4.5 7 8 10.5 11.5 7M3 13.5h10",
  history: "M2.2 9a6 6 0 1 0 1-4.5M2.5 2v3h3M8 5v3l2.2 1.3",
  lock: "M3.5 7h9v7h-9zM5.5 7V4.5a2.5 2.5 0 0 1 5 0V7",
  redo: "M10.5 2.5l3 3-3 3M13 5.5H6.5a4 4 0 0 0 0 8H10",
  search: "M7 2a5 5 0 1 0 0 10A5 5 0 0 0 7 2zM10.7 10.7 14 14",
  theme: "M13.5 9.5a6 6 0 1 1-7-7 5 5 0 0 0 7 7z",
  trash: "M2.5 4h11M6 4V2h4v2M4 4l.6 10h6.8L12 4",
  undo: "M5.5 2.5l-3 3 3 3M3 5.5h6.5a4 4 0 0 1 0 8H6",
};

/** `name` is a tag with classes, as in "div.card.open". Children that are false, null or "" are left out. */
export function el(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ").trim();
  if (children[0]?.constructor === Object) Object.assign(element, children.shift());
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

/** Like `fill`, but what is in place already is not moved, so it keeps its focus and its scroll position. */
export function arrange(parent, ...children) {
  const wanted = new Set(children.flat(Infinity).filter(Boolean));
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  let next = parent.firstElementChild;
  for (const child of wanted) {
    if (child === next) next = next.nextElementSibling;
    else if (parent.moveBefore && parent.isConnected && child.isConnected) parent.moveBefore(child, next);
    else parent.insertBefore(child, next);
  }
}

export function icon(name) {
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  svg.setAttribute("viewBox", "0 0 16 16");
  svg.setAttribute("class", `icon icon-${name}`);
  svg.ariaHidden = "true";
  path.setAttribute("d", ICONS[name]);
  svg.append(path);
  return svg;
}

export function time(seconds) {
  const moment = new Date(seconds * 1000);
  const format = moment.toDateString() === new Date().toDateString() ? clock : calendar;
  return el("time", { dateTime: moment.toISOString(), title: moment.toLocaleString() }, format.format(moment));
}

export const iconButton = (symbol, title, onclick) =>
  el("button.quiet.square", { title, ariaLabel: title, onclick }, icon(symbol));
/** A checkpoint that the server has named in brief. */
export const mention = ({ id, command }) => el("span.mention", `#${id} `, el("code", command));
export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
export const sentence = (text) => text.replace(/^(?!shellguard)./, (letter) => letter.toUpperCase());
export const banner = (tone, ...content) =>
  el(`div.banner.${tone}`, icon(tone === "success" ? "check" : "alert"), el("div", content));

export function errorBanner(error, retry) {
  const hints = (error.hints ?? []).map((hint) =>
    el("p", hint.startsWith("shellguard ") ? ["Try ", el("code", hint)] : sentence(hint)),
  );
  const element = banner(
    error.status === NOTHING_TO_DO ? "warning" : "danger",
    el("strong", sentence(error.message)),
    hints,
  );
  if (retry) element.append(el("button", { onclick: retry }, "Try again"));
  return element;
}
