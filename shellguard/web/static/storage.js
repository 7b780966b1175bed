// How much room the history takes: a meter in the header, and a dialog with each workspace's share.

import { ask } from "./api.js";
import { openDialog } from "./dialog.js";
import { banner, count, el, errorBanner, fill } from "./dom.js";

const MEASURED_EVERY = 5000;
let timer = null;
let isStale = false;

function meter(share) {
  const filled = el("span");
  filled.style.width = `${share * 100}%`;
  return el("span.meter", { ariaHidden: "true" }, filled);
}

/** Measuring walks the store, so a burst of calls costs one now and one later. */
export async function showUsage(button) {
  isStale = timer !== null;
  if (isStale) return;
  timer = setTimeout(() => {
    timer = null;
    if (isStale) showUsage(button);
  }, MEASURED_EVERY);
  const usage = await ask("usage").catch(() => null);
  button.hidden = !usage;
  if (usage) fill(button, meter(usage.share), el("span.amount", usage.text)).ariaLabel = `Storage: ${usage.text}`;
}

export async function showStorage() {
  const { content } = openDialog("Storage");
  fill(content, el("p.muted", "Measuring…"));
  try {
    const { text, share, home, free, days, projects, missing } = await ask("storage");
    fill(
      content,
      el("p", el("strong", text), " in ", el("code", home), `. The disk has ${free} free.`),
      meter(share),
      missing > 0 &&
        banner("danger", `${count(missing, "saved file")} missing. Run `, el("code", "shellguard check"), "."),
      el(
        "table.projects",
        el(
          "tbody",
          projects.map((cells) =>
            el(
              "tr",
              cells.map((cell) => el("td", cell)),
            ),
          ),
        ),
      ),
      el(
        "p.muted",
        `Checkpoints are kept for ${count(days, "day")}, while there is room. `,
        el("code", "shellguard prune"),
        " frees space now.",
      ),
    );
  } catch (error) {
    fill(content, errorBanner(error));
  }
}
