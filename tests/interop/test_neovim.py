"""Real Neovim, headless, with the set-up in the docs."""

import json
import subprocess

import pytest
from editing import case, crlf, document, environment, program, set_up, write

PRELUDE = """
function await(what, is_so) assert(vim.wait(30000, is_so, 10), 'gave up waiting for ' .. what) end
function attached() return #vim.lsp.get_clients({ bufnr = 0, name = 'aproc' }) > 0 end
function say(value) io.stdout:write(vim.json.encode(value)) end
"""


@pytest.fixture
def neovim(tmp_path):
    home = tmp_path / "home"
    surroundings = environment(home)
    (home / "init.lua").write_text(set_up("lua"))

    def run(path, script):
        (home / "script.lua").write_text(PRELUDE + f"vim.cmd.edit(vim.fn.fnameescape(arg[1]))\n{script}")
        command = [program("nvim"), "--headless", "-n", "-u", home / "init.lua", "-l", home / "script.lua", path]
        done = subprocess.run(command, cwd=home, env=surroundings, capture_output=True, timeout=90, check=False)
        assert done.returncode == 0, done.stderr.decode()
        return json.loads(done.stdout)

    return run


@pytest.mark.parametrize("name", ["pay.process.txt", "pay.process", "pay.md"])
def test_a_slip_is_marked_and_its_quick_fix_clears_it(neovim, tmp_path, name):
    page = "# Pay 🧾\n\n```\n{}```\n" if name.endswith(".md") else "{}"
    path = write(tmp_path / "my library" / name, page.format(document().replace("after: check", "after: chekc")))
    marked = neovim(
        path,
        """
        await('a diagnostic', function() return #vim.diagnostic.get(0) > 0 end)
        local found = vim.diagnostic.get(0)
        say(vim.tbl_map(function(it)
          return { it.code, vim.api.nvim_buf_get_text(0, it.lnum, it.col, it.end_lnum, it.end_col, {})[1] }
        end, found))
        vim.api.nvim_win_set_cursor(0, { found[1].lnum + 1, found[1].col })
        vim.lsp.buf.code_action({ apply = true, context = { only = { 'quickfix' } } })
        await('the repair', function() return #vim.diagnostic.get(0) == 0 end)
        vim.cmd.write()
        """,
    )
    assert marked == [["unknown-phase", "chekc"]]
    assert path.read_bytes() == crlf(page.format(document()))


@pytest.mark.parametrize("marker", ["aproc.toml", ".git/HEAD", "no marker"])
def test_a_rename_reaches_the_test_case(neovim, tmp_path, marker):
    library = tmp_path / "my library"
    write(library / marker, "")
    path = write(library / "pay.process.txt", document())
    suite = write(library / "pay.suite/paid.test.txt", case())
    left = neovim(
        path,
        """
        await('the server', attached)
        vim.fn.search('after: check', 'e')
        vim.lsp.buf.rename('read-invoice')
        await('the edit', function() return vim.bo.modified end)
        vim.cmd.wall()
        say(vim.diagnostic.get())
        """,
    )
    assert left == []
    assert path.read_bytes() == crlf(document("read-invoice"))
    assert suite.read_bytes() == crlf(case("read-invoice"))


def test_a_case_is_taken_up_and_coloured(neovim, tmp_path):
    path = write(tmp_path / "library/paid.test.txt", case())
    script = """
        await('colours', function() return #(vim.lsp.semantic_tokens.get_at_pos(0, 2, 10) or {}) > 0 end)
        say({ vim.bo.filetype, vim.lsp.semantic_tokens.get_at_pos(0, 2, 10)[1].type })
        """
    assert neovim(path, script) == ["agent-process-test", "function"]


@pytest.mark.parametrize(("name", "filetype"), [("other.test.txt", "text"), ("README.md", "markdown")])
def test_other_files_are_left_alone(neovim, tmp_path, name, filetype):
    path = write(tmp_path / "library" / name, "Nothing of ours.\n")
    write(tmp_path / "library/pay.process.txt", document())
    script = """
        local other = vim.api.nvim_get_current_buf()
        vim.cmd.split('%:h/pay.process.txt')
        await('the server', attached)
        say({ vim.bo[other].filetype, #vim.lsp.get_clients({ bufnr = other }) })
        """
    assert neovim(path, script) == [filetype, 0]
