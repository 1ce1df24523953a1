"""People in a real Chromium, and a look at each page that they pass.

Set APROC_SHOTS to a folder to keep a picture of each, at desktop and phone widths and in the dark.
"""

import os
import shutil
from pathlib import Path

from playwright.sync_api import expect

DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 375, "height": 740}
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
PATIENCE_MS = 60_000

FAULTS = """() => {
  const all = (selector) => [...document.querySelectorAll(selector)];
  const ids = all("[id]").map((element) => element.id);
  const isNamed = (control) => control.labels.length > 0 || control.hasAttribute("aria-label");
  const described = all("[aria-describedby]").flatMap((e) => e.getAttribute("aria-describedby").trim().split(" "));
  const targets = all("a[href^='#']").map((link) => link.getAttribute("href").slice(1));
  return [
    ...(document.documentElement.scrollWidth > innerWidth ? ["it scrolls sideways"] : []),
    ...(all("h1").length === 1 ? [] : ["it has not one h1"]),
    ...ids.filter((id, at) => ids.indexOf(id) < at).map((id) => `two have the id ${id}`),
    ...all("input:not([type=hidden]), textarea").filter((c) => !isNamed(c)).map((c) => `${c.name} has no label`),
    ...[...described, ...targets].filter((id) => !ids.includes(id)).map((id) => `nothing has the id ${id}`),
  ];
}"""

expect.set_options(timeout=PATIENCE_MS)


def launch(playwright):
    chromium = shutil.which("chromium")
    assert chromium, "these tests need chromium on PATH"
    return playwright.chromium.launch(executable_path=chromium, args=QUIET)


class Person:
    """Someone with a browser of their own. `complaints` gathers its script errors and refusals by the page's policy."""

    def __init__(self, browser, server, viewport=DESKTOP, scripts=True):
        self.server, self.viewport, self.complaints = server, viewport, []
        options = {"viewport": viewport, "java_script_enabled": scripts, "locale": "en-GB", "timezone_id": "Asia/Tokyo"}
        self.page = browser.new_context(base_url=server.url, **options).new_page()
        self.page.set_default_timeout(PATIENCE_MS)
        self.page.on("pageerror", lambda error: self.complaints.append(str(error)))
        self.page.on("console", lambda said: "Security Policy" in said.text and self.complaints.append(said.text))

    def sign_in(self, name):
        self.page.goto(self.server.admin("invite", name))
        self.press(f"Sign in as {name}")
        return self

    def press(self, name, role="button"):
        """Clicks something that leads to another page."""
        with self.page.expect_navigation():
            self.page.get_by_role(role, name=name, exact=role == "button").first.click()

    def follow(self, name):
        self.press(name, "link")

    def sees(self, words):
        expect(self.page.get_by_text(words).first).to_be_visible()

    def tab_to(self, target):
        """Moves with the Tab key alone, and finds the focus marked when it gets there."""
        expect(target).to_be_visible()
        for _ in range(80):
            if target.evaluate("element => element === document.activeElement"):
                assert target.evaluate("element => getComputedStyle(element).outlineStyle") != "none"
                return
            self.page.keyboard.press("Tab")
        raise AssertionError(f"Tab never reaches {target}")

    def key(self, name, role="button"):
        """Like `press`, by keyboard."""
        self.tab_to(self.page.get_by_role(role, name=name).first)
        with self.page.expect_navigation():
            self.page.keyboard.press("Enter")

    def look(self, name):
        folder = os.environ.get("APROC_SHOTS")
        views = [("phone", PHONE, "light"), ("desktop", DESKTOP, "light"), ("dark", DESKTOP, "dark")]
        for view, viewport, scheme in views if folder else views[:1]:
            self.page.set_viewport_size(viewport)
            self.page.emulate_media(color_scheme=scheme)
            if folder:
                self.page.screenshot(path=Path(folder, f"{name}-{view}.png"), full_page=True, caret="initial")
            assert self.page.evaluate(FAULTS) == [], f"{name}, {view}"
        self.page.set_viewport_size(self.viewport)
        self.page.emulate_media(color_scheme="light")
        assert self.complaints == []
