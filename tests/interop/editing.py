"""What the tests of real editors share: the set-up in the docs, and a small library as Windows saves it."""

import hashlib
import os
import shutil

import pytest
from conftest import APROC, PROJECT

DOCUMENT = """PROCESS: pay 🧾   id: team/pay   v1
owner: dana   effective: 2026-01-01
trigger: an invoice arrives
concurrency: runs may overlap
goal: paid
phases:
  {phase} - harness: 🧾 read   owner: reader   after: trigger   automation: {level}
  release - human: 👩‍💼 signs   owner: dana   after: {phase}   automation: never
handoffs:
  {phase} -> release: the check 🧾 made
bindings:
  roster: reader is an agent
  systems: none
  data: none
measures:
  cycle time: a day
  quality gate: paid once
"""
CASE = """TEST: paid 🎉   for: team/pay
      digest: sha256:{digest}
stand-in: {phase} = 🧾 a check
answer: release = approve
expect: ran {phase}, release
"""


def document(phase="check", level="autonomous"):
    return DOCUMENT.format(phase=phase, level=level)


def case(phase="check", after=""):
    """For the document, with `after` at its end."""
    return CASE.format(phase=phase, digest=hashlib.sha256((document(phase) + after).encode()).hexdigest())


def crlf(text):
    return text.replace("\n", "\r\n").encode()


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(crlf(text))
    return path


def set_up(language):
    """The one block of that language in the docs."""
    _, block = (PROJECT / "docs/editors.md").read_text().split(f"```{language}\n")
    return block.split("```")[0]


def program(name):
    return shutil.which(name) or pytest.fail(f"{name} is not on PATH")


def environment(home):
    """An editor's surroundings, with nothing of the user's own and with the aproc under test."""
    (home / "bin").mkdir(parents=True, exist_ok=True)
    (home / "bin/aproc").symlink_to(APROC.resolve(strict=True))
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("XDG_")}
    return inherited | {"HOME": str(home), "PATH": f"{home / 'bin'}{os.pathsep}{os.environ['PATH']}"}
