"""The browser that page tests share. Import both fixtures into a test module:

from tests.browser import browser, open_page  # noqa: F401
"""

import shutil

import pytest

DESKTOP = {"width": 1280, "height": 900}
PHONE = {"width": 390, "height": 844}
_FLAGS = (
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
)


def launch(playwright):
    """The Chromium on PATH, with its own traffic turned off."""
    return playwright.chromium.launch(executable_path=shutil.which("chromium"), args=_FLAGS)


# Playwright runs an event loop on this thread while it lives, so it ends with each module.
@pytest.fixture(scope="module")
def browser():
    sync_api = pytest.importorskip("playwright.sync_api")
    if not shutil.which("chromium"):
        pytest.skip("chromium is not on PATH")
    with sync_api.sync_playwright() as playwright:
        chromium = launch(playwright)
        yield chromium
        chromium.close()


@pytest.fixture
def open_page(browser):
    """`open_page(url, **context_options)`, each with its own cookies. Script errors fail."""
    contexts, errors = [], []

    def open_(url, **options):
        contexts.append(browser.new_context(**{"viewport": DESKTOP} | options))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.goto(url)
        return page

    yield open_
    for context in contexts:
        context.close()
    assert not errors
