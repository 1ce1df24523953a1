"""Real Helix on a terminal, with the set-up in the docs."""

import contextlib
import time

import pexpect
import pyte
import pytest
from editing import case, crlf, document, environment, program, set_up, write

ROWS, COLUMNS = 40, 200


class Helix:
    def __init__(self, home, path):
        write(home / ".config/helix/languages.toml", set_up("toml"))
        self.screen = pyte.Screen(COLUMNS, ROWS)
        self.stream = pyte.ByteStream(self.screen)
        surroundings = environment(home) | {"TERM": "xterm-256color"}
        self.child = pexpect.spawn(
            program("hx"), [str(path)], cwd=path.parent, env=surroundings, dimensions=(ROWS, COLUMNS)
        )

    def until(self, words):
        deadline = time.monotonic() + 30
        while words not in (shown := self.shown()):
            assert time.monotonic() < deadline, f"never showed {words!r}:\n{shown}"
            with contextlib.suppress(pexpect.TIMEOUT):
                self.stream.feed(self.child.read_nonblocking(65536, timeout=0.1))

    def shown(self):
        rows = (self.screen.buffer[row] for row in range(ROWS))
        return "\n".join("".join(row[column].data for column in range(COLUMNS)) for row in rows)

    def type(self, keys, until):
        self.child.send(keys)
        self.until(until)


@pytest.fixture
def helix(tmp_path):
    with contextlib.ExitStack() as stack:

        def start(path):
            editor = Helix(tmp_path / "home", path)
            stack.callback(editor.child.close, force=True)
            return editor

        yield start


@pytest.mark.parametrize("name", ["pay.process.txt", "pay.process", "pay.md"])
def test_a_slip_is_shown(helix, tmp_path, name):
    page = "# Pay\n\n```\n{}```\n" if name.endswith(".md") else "{}"
    editor = helix(write(tmp_path / "library" / name, page.format(document(level="autonomus"))))
    editor.until("● 1")
    editor.type("]d", until="unknown-level")


def test_a_rename_reaches_the_test_case(helix, tmp_path):
    library = tmp_path / "library"
    write(library / "aproc.toml", "")
    # Its diagnostic is the sign that the server is ready.
    note = "# a note\n"
    path = write(library / "pay.process.txt", document() + note)
    suite = write(library / "pay.suite/paid.test.txt", case(after=note))
    editor = helix(path)
    editor.until("● 1")
    editor.type("/check - \r;hhhh r", until="rename-to:check")
    editor.type("\x15read-invoice\r", until="read-invoice -> release")
    editor.child.send(":write-quit-all\r")
    editor.child.expect(pexpect.EOF)
    assert path.read_bytes() == crlf(document("read-invoice") + note)
    assert suite.read_bytes() == crlf(case("read-invoice", after=note))
