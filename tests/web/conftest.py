import os

import pytest

from tests.core.conftest import guard  # noqa: F401
from tests.web.support import CHROMIUM, Server, chromium


@pytest.fixture(autouse=True)
def _needs_the_extra():
    for name in ("pygments", "starlette", "uvicorn"):
        pytest.importorskip(name)


@pytest.fixture
def server(project):
    with Server("--no-browser") as started:
        yield started


@pytest.fixture
def psql(tmp_path, monkeypatch):
    """A `psql` that reaches no database."""
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/psql").write_text("#!/bin/sh\n")
    (tmp_path / "bin/psql").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")


# For one module only: Playwright's event loop would get in the way of other tests that run their own.
@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    playwright = pytest.importorskip("playwright.sync_api")
    if not CHROMIUM:
        pytest.skip("chromium is not installed")
    playwright.expect.set_options(timeout=30_000)
    with chromium(tmp_path_factory.mktemp("browser")) as started:
        yield started


@pytest.fixture
def page(browser, server):
    """Fails the test on a script error, an alert, a breach of the security policy, or a request to anywhere else."""
    context = browser.new_context(permissions=["clipboard-read", "clipboard-write"])
    page, faults = context.new_page(), []
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("console", lambda message: "Failed to load resource" in message.text or faults.append(message.text))
    page.on("request", lambda request: request.url.startswith(server.url) or faults.append(request.url))
    yield page
    context.close()
    assert not faults
