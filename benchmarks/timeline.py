"""The timeline over 10,000 checkpoints, the newest with 50,000 files.  python -m benchmarks.timeline

The history is written straight into the store. The server and the browser are real, and each round starts both a
new server and a new browser profile.
"""

import os
import statistics
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from benchmarks.targets import judge, row
from tests.web.support import Server, add_checkpoints, chromium

CHECKPOINTS, FILES, ROUNDS = 10_000, 50_000, 5
# Resolves once a frame that shows the element has been drawn.
PAINTED = """selector => new Promise(resolve => {
    const look = () => document.querySelector(selector) ? setTimeout(resolve) : requestAnimationFrame(look);
    requestAnimationFrame(look);
})"""


def one_round(browser):
    with Server("--no-browser") as server, browser.new_context() as context:
        page = context.new_page()
        steps = {
            "first screen": (lambda: page.goto(server.url, wait_until="commit"), f"#checkpoint-{CHECKPOINTS} .file"),
            "first diff": (lambda: page.dispatch_event(".opener", "click"), ".pane"),
            "200 more files": (lambda: page.dispatch_event(".files footer .link", "click"), ".file:nth-child(208)"),
            "search, no match": (lambda: page.fill("#search", "no such path"), ".empty"),
        }
        for name, (act, selector) in steps.items():
            started = time.perf_counter()
            act()
            page.evaluate(PAINTED, selector)
            yield name, time.perf_counter() - started


def main():
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder).resolve()
        for name in [name for name in os.environ if name.startswith(("SHELLGUARD_", "XDG_"))]:
            del os.environ[name]
        os.environ.update(HOME=str(home), SHELLGUARD_HOME=str(home / "store"), SHELLGUARD_RESIDENT="false")
        (home / "project").mkdir()
        os.chdir(home / "project")
        add_checkpoints(home / "project", CHECKPOINTS - 1, files=3)
        add_checkpoints(home / "project", 1, FILES)
        times = defaultdict(list)
        with chromium(home) as browser:
            for _ in range(ROUNDS):
                for name, seconds in one_round(browser):
                    times[name].append(seconds * 1000)
    for name, values in times.items():
        median = statistics.median(values)
        row(name, f"median {median:.0f} ms, worst {max(values):.0f} ms", median, 1000, "1 s")


if __name__ == "__main__":
    judge(main)
