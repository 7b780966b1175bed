// A modal dialog, which lasts until it is closed.

import { el, icon } from "./dom.js";

let opened = 0;

export function openDialog(title) {
  const heading = el("h2", { id: `dialog-title-${++opened}` }, title);
  const [content, footer] = [el("div.content", { ariaLive: "polite" }), el("footer")];
  const closer = el("button.quiet.square", { ariaLabel: "Close", onclick: () => element.close() }, icon("close"));
  const element = el("dialog", el("header", heading, closer), content, footer);
  const opener = document.activeElement;
  const surroundings = opener.parentElement.closest("[tabindex]");
  element.onclose = () => {
    element.remove();
    // What was done in the dialog may have taken away the button that opened it.
    (opener.checkVisibility() ? opener : surroundings)?.focus({ preventScroll: true });
  };
  element.setAttribute("aria-labelledby", heading.id);
  document.body.append(element);
  element.showModal();
  return { element, heading, content, footer, closer };
}
