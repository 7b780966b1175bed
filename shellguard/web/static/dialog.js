// A modal dialog, which lasts until it is closed.

import { el, icon } from "./dom.js";

export function openDialog(title) {
  const heading = el("h2", { id: "dialog-title" }, title);
  const [content, footer] = [el("div.content", { ariaLive: "polite" }), el("footer")];
  const closer = el("button.quiet.square", { ariaLabel: "Close", onclick: () => element.close() }, icon("close"));
  const element = el("dialog", { onclose: () => element.remove() }, el("header", heading, closer), content, footer);
  element.setAttribute("aria-labelledby", heading.id);
  document.body.append(element);
  element.showModal();
  return { element, heading, content, footer, closer };
}
