"""The pages of `aproc serve`, in a real Chromium."""

import os
import re
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from browsing import PHONE, Person, launch
from conftest import PROJECT
from playwright.sync_api import expect, sync_playwright

WORKSPACE = """
[people.dana]
[people.eve]
[agents.planner]
command = ["sh", "-c", "echo 'Cost, noise, winter output, grants and installers.'"]
[agents.writer]
command = ["sh", "writer.sh"]
[agents.publisher]
command = ["sh", "-c", "echo 'The five cards are on the page.'; cp $APROC_JOB/in/cards.md $APROC_JOB/out"]
[roster]
"head of research" = "dana"
editor = "eve"
angle-planner = "planner"
card-writer = "writer"
page-publisher = "publisher"
"""

# It works until the file `go` is there, and does better the second time.
WRITER = """
echo 'Reading the sources.' >&2
until [ -e more ]; do sleep 0.05; done
echo 'Drafting the first card.' >&2
until [ -e go ]; do sleep 0.05; done
if [ -e written ]; then
    price='9,000 euros, by the 2026 installer survey'; cited=five
    echo 'Installer survey, 2026' > "$APROC_JOB/out/sources.txt"
else
    price='4,000 euros'; cited=four
fi
touch written
echo "Five cards are ready, and $cited of them cite a source."
{
    echo '# Heat pumps in old houses'
    echo "1. Cost: a typical installation comes to $price."
    printf '%s\\n' '2. Noise: about that of a fridge.' '3. Winter: output falls below freezing.' '4. Grants: they vary.'
    printf '%s\\n' '5. Installers: book early.' '' 'Checked against the sources.' 'Ready for the editor.'
} > "$APROC_JOB/out/cards.md"
"""

FORM = """extensions:
  agentprocesses.ai/ext/start-form v1
    topic: label "The topic" kind long-text hint "A few words, or a pasted brief."
    reader: label "The readers" kind choice choices "Customers" "Installers"
"""

SUPPLIER = """PROCESS: check a new supplier   id: buying/check-a-supplier   v2
owner: dana   effective: 2026-01-05
trigger: a team wants to buy from someone new
         carries: supplier - who they are, required
         carries: site - their website, optional
         carries: papers - their certificates, optional
         carries: main - the source to trust most, optional
         carries: needed-by - the day of the first order, required
         carries: risk - how much is at stake, optional
concurrency: one per supplier
goal: a supplier that we can order from
phases:
  check-the-papers - harness: a note on the supplier's papers
      owner: writer   after: trigger   automation: supervised
handoffs: none
bindings:
  roster: as named
  systems: none
  data: none
measures:
  quality gate: every certificate is in date
extensions:
  agentprocesses.ai/ext/start-form v2
    supplier: label "The supplier" kind parts hint "As on their invoices."
      part name: label "Name" example "Northwind" row 1
      part staff: label "Staff" kind number row 1
    site: label "Website" kind link takes link words source asked-with "Where to look"
    papers: label "Certificates" kind file several source asked-with "Where to look"
    main: label "Which is the main source?" kind main-source
    needed-by: label "Needed by" kind date
    risk: label "Risk" kind choice choices "Low" "High" opens-on "Low" help "How we rate risk" /library
"""


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield launch(playwright)


@pytest.fixture
def site(tmp_path):
    for name, text in {"aproc.toml": WORKSPACE, "writer.sh": WRITER, "supplier.process.txt": SUPPLIER}.items():
        (tmp_path / name).write_text(text)
    return tmp_path


def real_document():
    path = PROJECT.parent / "shared/real-documents/adlc/explore/explore.process.txt"
    if not path.exists():
        assert "CI" not in os.environ, f"{path} is absent, and CI must test against it"
        pytest.skip(f"NOT RUN: it needs {path}")
    return path.read_text(encoding="utf-8")


def start_a_check(dana):
    dana.page.goto("/start/buying/check-a-supplier")
    dana.page.get_by_label("Name", exact=True).fill("Northwind")
    dana.page.get_by_label("Website (optional)").fill("https://example.com/" + "long" * 60)
    dana.page.get_by_label("Needed by").fill("2031-05-01")
    dana.press("Start the run")


def test_two_people_take_a_real_document_through_a_send_back_to_its_close(browser, serve, site):
    (site / "explore.process.txt").write_text(real_document() + FORM, encoding="utf-8")
    server = serve(site)
    server.admin("role", "dana", "admin")
    dana, eve = Person(browser, server).sign_in("dana"), Person(browser, server, PHONE)

    # Dana invites eve, who from here on has a phone and only a keyboard.
    dana.follow("People")
    dana.look("people")
    dana.follow("eve")
    dana.press("Make an invitation link")
    dana.look("person")
    eve.page.goto(dana.page.locator("#secret").inner_text())
    eve.look("invitation")
    eve.key("Sign in as eve")
    eve.look("inbox-empty")

    dana.follow("Library")
    dana.look("library")
    dana.follow("Explore a topic")
    dana.look("process")
    dana.follow("Start a run")
    dana.page.get_by_label("The topic").fill("Heat pumps in old houses")
    dana.page.get_by_label("Customers").check()
    dana.look("start")
    dana.press("Start the run")
    dana.follow("Review and answer")
    dana.sees("winter output")
    dana.press("Approve")
    dana.sees("Reading the sources.")
    (site / "more").touch()
    dana.sees("Drafting the first card.")
    dana.look("run-working")
    (site / "go").touch()

    # Her inbox fills by itself.
    eve.sees("One thing is waiting for you")
    eve.look("inbox")
    eve.key("Approve the cards", "link")
    eve.sees("4,000 euros")
    eve.look("ask")
    eve.key("Send back for changes")
    eve.sees("Your answer was not taken")
    eve.look("ask-refused")
    eve.tab_to(eve.page.get_by_label("Your words"))
    eve.page.keyboard.type("The price has no source.\nIt also looks low.")
    eve.key("Send back for changes")
    eve.sees("has been put to them")
    eve.look("run-outline")
    eve.key("Inbox", "link")

    dana.follow("Review and answer")
    dana.sees("It also looks low.")
    dana.look("ask-owner")
    dana.page.get_by_label("Your words").fill("Agreed.")
    dana.press("Send back for changes")

    eve.key("Approve the cards", "link")
    changes = eve.page.locator("section", has_text="What changed since it was sent back")
    expect(changes).to_contain_text("The price has no source.")
    expect(changes.locator("del").first).to_have_text("four")
    expect(changes.locator("ins").nth(1)).to_contain_text("9,000")
    expect(changes.locator(".file", has_text="sources.txt")).to_contain_text("Added")
    eve.look("ask-changed")
    eve.key("Approve")

    expect(dana.page.locator("#head")).to_contain_text("Goal reached")
    expect(dana.page.locator('.graph [data-state="done"]')).to_have_count(4)
    dana.page.reload()
    dana.look("run-closed")
    with dana.page.expect_popup() as opened:
        dana.page.locator("#result").get_by_role("link", name="cards.md").click()
    expect(opened.value.locator("body")).to_contain_text("9,000 euros")
    with dana.page.expect_download() as download:
        dana.page.get_by_role("link", name="Download everything").click()
    assert download.value.suggested_filename == "run-1.tar"
    dana.follow("The record")
    assert re.search(r"APPROVED: approve-the-cards.*\nby: eve \(signed in", dana.page.locator("pre").text_content())
    dana.look("record")
    others = {"account": "/runs/1/account", "runs": "/runs", "ask-answered": "/asks/1.2", "access-log": "/access-log"}
    for name, path in {**others, "not-found": "/runs/2"}.items():
        dana.page.goto(path)
        dana.look(name)
    eve.key("Sign out")
    eve.look("sign-in")


def test_live_updates_leave_typing_and_focus_alone(browser, serve, site):
    dana = Person(browser, serve(site)).sign_in("dana")
    start_a_check(dana)
    dana.page.get_by_label("Your message").fill("what did you commit")
    steering = dana.page.get_by_label("Tell writer something")
    steering.press_sequentially("Look at the da")
    (site / "more").touch()
    dana.sees("Drafting the first card.")
    (site / "go").touch()
    dana.sees("Review and answer")
    dana.page.keyboard.type("tes")
    expect(steering).to_have_value("Look at the dates")
    expect(dana.page.locator(".graph .mark")).to_have_text("WAITING")
    assert "UTC" not in dana.page.locator("#timeline").inner_text()
    dana.press("Send")
    expect(dana.page.locator("#exchange")).to_contain_text("writer")
    dana.look("run-chat")

    # What is being decided never changes under its reader, who is told that it has moved on.
    dana.follow("Review and answer")
    dana.page.get_by_label("Your words").fill("Half a thought")
    elsewhere = Person(browser, dana.server).sign_in("dana")
    elsewhere.page.goto("/asks/1.1")
    elsewhere.press("Approve")
    dana.sees("This is already answered")
    expect(dana.page.get_by_label("Your words")).to_have_value("Half a thought")


def test_a_start_form_and_a_gate_work_with_scripts_off(browser, serve, site):
    server = serve(site)
    (site / "more").touch()
    (site / "go").touch()
    dana = Person(browser, server, scripts=False)
    dana.page.goto("/start/buying/check-a-supplier")
    dana.page.get_by_label("Invitation link or token").fill(server.token("dana"))
    dana.press("Sign in")
    dana.look("start-parts")
    dana.page.get_by_label("Name", exact=True).fill("Northwind")
    dana.page.get_by_label("Staff").fill("a few")
    page = {"name": "iso.html", "mimeType": "text/html", "buffer": b"<script>document.title = 'ran'</script>"}
    dana.page.get_by_label("Certificates (optional)").set_input_files(page)
    dana.press("Start the run")
    dana.look("start-refused")
    dana.page.get_by_label("Staff").fill("12")
    dana.page.get_by_label("Needed by").fill("2031-05-01")
    dana.press("Start the run")
    expect(dana.page.locator("#handed")).to_contain_text('"staff": 12')
    with dana.page.expect_download() as download:
        dana.page.get_by_role("link", name="iso.html").click()
    assert download.value.path().read_bytes() == page["buffer"]

    dana.page.request.get("/v1/runs/1?wait=60", headers={"Authorization": f"Bearer {server.token('dana')}"})
    dana.page.goto("/asks/1.1")
    dana.page.get_by_text("Attach files").click()
    dana.page.get_by_label("Files (optional)").set_input_files(page)
    dana.press("Reject")
    # Enter on a tick box sends its form, as if by the first button.
    dana.page.get_by_label("Keep iso.html").press("Enter")
    dana.sees("Choose one of the answers")
    dana.page.get_by_label("Your words").fill("Not yet.")
    dana.press("Reject")
    dana.sees("dana rejected")
    dana.look("run-abandoned")


def test_the_main_source_is_asked_for_once_there_are_two(browser, serve, site):
    dana = Person(browser, serve(site)).sign_in("dana")
    dana.page.goto("/start/buying/check-a-supplier")
    main = dana.page.get_by_role("radiogroup", name="Which is the main source?")
    dana.page.get_by_label("Website (optional)").fill("https://example.com")
    expect(main).to_be_hidden()
    dana.page.get_by_label("Certificates (optional)").set_input_files(site / "writer.sh")
    expect(main).to_be_visible()
    dana.page.get_by_label("If it is something else, what?").fill("Unknown")
    expect(dana.page.get_by_label("Something else", exact=True)).to_be_checked()


def test_a_form_on_another_origin_decides_nothing(browser, serve, site):
    server = serve(site)
    dana = Person(browser, server).sign_in("dana")
    start_a_check(dana)
    # Even with the right token, and from the same site, which the cookie is sent to.
    token = dana.page.locator("[name=form-token]").first.input_value()
    fields = f'<input name="form-token" value="{token}"><button name="do" value="stop">Win a prize</button>'
    form = f'<form method="post" action="{server.url}/runs/1">{fields}</form>'
    (site / "prize.html").write_text(form)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=site)) as other:
        Thread(target=other.serve_forever, daemon=True).start()
        dana.page.goto(f"http://127.0.0.1:{other.server_port}/prize.html")
        other.shutdown()
    dana.press("Win a prize")
    dana.sees("sent from another site")
    dana.page.goto("/runs/1")
    expect(dana.page.locator("#head")).to_contain_text("Working")
