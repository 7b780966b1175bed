"""Starts the real server and a real browser, and fills a store."""

import http.client
import json
import os
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager
from urllib.parse import urlsplit

from shellguard.guard import open_context
from shellguard.store.content.objects import Batch
from shellguard.store.records import Change, Checkpoint
from shellguard.store.state import State
from tests.support import PROGRAM

CLAUDE = {"agent": "claude", "session": "morning", "turn": "1"}
CODEX = {"agent": "codex", "session": "evening", "turn": "1"}
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
_OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


class Server:
    def __init__(self, *flags, **options):
        command = [PROGRAM, "ui", *flags]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)
        self.url = self.process.stdout.readline().strip()
        assert self.url, self.process.communicate()[1]
        self.port, self.path = urlsplit(self.url).port, urlsplit(self.url).path

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()

    def interrupt(self):
        self.process.send_signal(signal.SIGINT)
        return self.process.wait(60)

    def request(self, method, path, body=None, **headers):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        try:
            connection.request(method, path, body, headers)
            response = connection.getresponse()
            return response.status, response.headers, response.read()
        finally:
            connection.close()

    def ask(self, name, status=200, **question):
        answered, _, body = self.request("POST", f"{self.path}api/{name}", json.dumps(question))
        assert answered == status, body
        return body if name == "patch" and status == 200 else json.loads(body)


@contextmanager
def chromium(home):
    from playwright.sync_api import sync_playwright

    env = {"PATH": os.environ["PATH"], "HOME": str(home)}
    with sync_playwright() as playwright:
        # Chromium's sandbox refuses to run as root.
        browser = playwright.chromium.launch(
            executable_path=CHROMIUM, args=_OFFLINE, env=env, chromium_sandbox=os.geteuid() != 0
        )
        try:
            yield browser
        finally:
            browser.close()


def card(page, number):
    return page.get_by_role("article", name=f"Checkpoint {number}", exact=True)


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def open_file(scope, name):
    scope.locator("button.opener", has_text=name).click()


def carry_out(page, verb="Restore", outcome="Done."):
    """Confirms the preview that is open, and closes the result."""
    dialog = page.get_by_role("dialog").last
    press(dialog.locator("footer"), verb)
    dialog.locator(".banner", has_text=outcome).wait_for()
    press(dialog.locator("footer"), "Close")


def add_checkpoints(workspace, number, files=1):
    """Writes history straight into the store, for more of it than real commands could make in good time."""
    with open_context(os.environ, str(workspace)) as context, context.store.in_use():
        with Batch(context.store.objects) as batch:
            texts = [b"".join(b"value_%d = %d\n" % (n, n % step) for n in range(200)) for step in (190, 200)]
            old, new = (State("file", 0o644, size=len(text), content=batch.add(text), lines=200) for text in texts)
            batch.commit()
        journal, folder, now = context.store.journal, str(workspace), time.time()
        with journal.transaction():
            for n in range(number):
                labels = ("claude", "codex")[n // 50 % 2], f"session-{n // 50}", str(n // 5)
                record = Checkpoint(0, "command", "done", f"make step-{n}", folder, folder, now, now, *labels, exit=0)
                changes = [Change(f"{folder}/src/{file // 100}/part_{file}.py", old, new) for file in range(files)]
                journal.set_changes(journal.add(record._replace(claims=files)).id, changes)
