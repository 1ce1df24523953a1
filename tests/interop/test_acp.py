"""Phases held by an agent that is built on the official Python SDK of the Agent Client Protocol."""

import json
import subprocess
import sys
import time
from pathlib import Path

import pytest
from conftest import APROC

DOCUMENT = """PROCESS: code   id: team/code   v1
owner: dana   effective: 2026-01-01
trigger: asked
concurrency: runs may overlap
goal: coded
phases:
  code - harness: the change   owner: coder   after: trigger   automation: {level}
"""


class Site:
    def __init__(self, folder):
        self.folder, self.runner = folder, None

    def lay(self, *behaviour, level="autonomous"):
        line = [sys.executable, str(Path(__file__).with_name("acp_agent.py")), *behaviour]
        (self.folder / "aproc.toml").write_text(f"[people.dana]\n[agents.coder]\nacp = {json.dumps(line)}\n")
        (self.folder / "p.process.txt").write_text(DOCUMENT.format(level=level))

    def aproc(self, *args):
        return subprocess.run([APROC, *args], cwd=self.folder, capture_output=True, text=True, check=False, timeout=120)

    def start(self):
        self.runner = subprocess.Popen(
            [APROC, "run", "p.process.txt", "--as", "dana", "--json"],
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
        )
        eventually(lambda: self.heard("prompt"))

    def finish(self):
        return json.loads(self.runner.communicate(timeout=120)[0])

    def send(self, message, *more):
        return json.loads(self.aproc("send", "1", message, "--as", "dana", "--json", *more).stdout)

    def permission(self, but=None):
        def asked():
            waits = json.loads(self.aproc("status", "1", "--json").stdout)["waiting"]
            return [wait for wait in waits if wait["for"] == "permission" and wait["ask"] != but]

        return eventually(asked)[0]

    def heard(self, what):
        path = self.folder / "heard"
        notes = [json.loads(line) for line in path.read_text().split("\n")[:-1]] if path.exists() else []
        return [note for note in notes if what in note]


def eventually(look):
    deadline = time.monotonic() + 120
    while not (found := look()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


@pytest.fixture
def site(tmp_path):
    site = Site(tmp_path)
    yield site
    if site.runner:
        site.runner.terminate()
        site.runner.wait()


def test_it_delivers_words_and_files_and_its_narration_is_only_progress(site):
    site.lay("shouts")
    (site.folder / "notes.txt").write_text("quiet")
    ran = site.aproc("run", "p.process.txt", "--as", "dana", "--attach", "notes.txt")
    assert ran.returncode == 0, ran.stderr
    [result] = json.loads(site.aproc("status", "1", "--json").stdout)["result"]
    assert result["words"] == "The notes, but louder: é✓"
    assert [(piece["name"], Path(piece["path"]).read_text()) for piece in result["pieces"]] == [("loud.txt", "QUIET")]
    assert site.heard("cwd")[0]["cwd"] == str(site.folder.resolve())
    assert "I will read the notes." in ran.stderr
    assert "[tool: Read the notes]" in ran.stderr
    assert "private thought" not in ran.stderr
    assert "I will read" not in site.aproc("record", "1").stdout


def test_its_question_goes_to_the_owner_and_the_answer_comes_back(site):
    site.lay("asks")
    site.start()
    [wait] = site.finish()["waiting"]
    assert wait["for"] == "answer"
    assert "Which year?" in json.dumps(wait)
    assert site.send("answer: 2031")["result"][0]["words"] == "For 2031, then."


def test_a_steer_cancels_the_turn_and_goes_on_in_the_same_session(site):
    site.lay("waits")
    (site.folder / "hint.txt").write_text("Use a map.")
    site.start()
    site.send("steer: keep it short", "--attach", "hint.txt")
    assert site.finish()["result"][0]["words"] == "Steered. Use a map."
    first, second = site.heard("prompt")
    assert first["pid"] == second["pid"] == site.heard("cancelled")[0]["pid"]
    assert "> keep it short" in second["prompt"]


def test_an_interrupt_ends_the_agent_and_a_steer_carries_the_phase_on(site):
    site.lay("waits")
    site.start()
    site.send("interrupt")
    assert site.finish()["state"] == "waiting"
    assert len(site.heard("cancelled")) == 1
    assert site.send("steer: go on")["result"][0]["words"] == "Steered."
    first, second = site.heard("prompt")
    assert first["pid"] != second["pid"]
    assert second["prompt"].startswith("run 1 phase code: here is work")


def test_each_permission_is_asked_for_and_is_given_or_refused_once(site):
    site.lay("deletes", "2")
    site.start()
    first = site.permission()
    for shown in ["Tidy up", "rm old.log", "/notes.txt", "-was", "+is"]:
        assert shown in json.dumps(first)
    site.send("allow", "--ask", first["ask"])
    site.send("deny", "--ask", site.permission(but=first["ask"])["ask"])
    assert site.finish()["result"][0]["words"] == "allow_once reject_once"


def test_a_steer_withdraws_an_open_permission(site):
    site.lay("deletes", "1")
    site.start()
    site.permission()
    site.send("steer: delete nothing")
    assert site.finish()["result"][0]["words"] == "Left alone."
    assert [note["outcome"] for note in site.heard("outcome")] == ["cancelled"]


def test_an_allowed_permission_leaves_a_supervised_gate_shut(site):
    site.lay("deletes", "1", level="supervised")
    site.start()
    ask = site.permission()["ask"]
    site.send("allow", "--ask", ask)
    [gate] = site.finish()["waiting"]
    assert gate["for"] == "approval"
    for message, named in [("allow", gate["ask"]), ("yes", ask)]:
        assert "refused" in site.send(message, "--ask", named)
    assert site.send("yes", "--ask", gate["ask"])["outcome"] == "completed"
