"""Every feature of `aproc lsp`, driven by pytest-lsp as VS Code and as Neovim, on files with CRLF and emoji."""

import json
import subprocess

import pytest
import pytest_lsp
from conftest import APROC
from lsprotocol import types as t
from pygls.exceptions import JsonRpcException
from pygls.workspace import TextDocument

pytestmark = [pytest.mark.asyncio, pytest.mark.filterwarnings("error::pytest_lsp.LspSpecificationWarning")]

DOCUMENT = """PROCESS: post a note 😀   id: team/post-a-note   v1
owner: editor   effective: 2026-01-05
trigger: a note is asked for
concurrency: runs may overlap
goal: the note posted
phases:
  write-up - harness: 😀😀 a note   owner: writer   after: trigger   automation: autonomous
  sign - human: 💻 the note read   owner: editor   after: write-up   automation: never
  post - system: the note posted
         owner: poster   after: sign   automation: autonomous
handoffs:
  write-up -> sign: the note
  sign -> post: the note as signed
deviations:
  sign -> write-up [redo]: it is wrong   limit: 2
bindings:
  roster: the news team
  systems: the site (write)
  data: none
measures:
  quality gate: nothing is posted unsigned
"""
CASE = (
    "TEST: 😀 once   for: team/post-a-note   digest: {}\nanswer: sign = changes: [redo] 😀\nstand-in: write-up = 😀\n"
)


def aproc(*args):
    return subprocess.check_output([APROC, *args])


class Buffer:
    """An open file. pygls keeps its text, so positions are counted by code that is not ours."""

    def __init__(self, client, path):
        self.client, self.uri = client, path.as_uri()
        self.id = t.TextDocumentIdentifier(self.uri)
        self.text = TextDocument(self.uri, path.read_bytes().decode(), version=1)

    async def published(self):
        # A request is answered only after all that was sent before it.
        await self.client.text_document_folding_range_async(t.FoldingRangeParams(self.id))
        return list(self.client.diagnostics[self.uri])

    async def open(self):
        item = t.TextDocumentItem(self.uri, "agent-process", 1, self.text.source)
        self.client.text_document_did_open(t.DidOpenTextDocumentParams(item))
        return await self.published()

    async def apply(self, edits):
        changes = [t.TextDocumentContentChangePartial(edit.range, edit.new_text) for edit in reversed(edits)]
        for change in changes:
            self.text.apply_change(change)
        self.text.version += 1
        version = t.VersionedTextDocumentIdentifier(version=self.text.version, uri=self.uri)
        self.client.text_document_did_change(t.DidChangeTextDocumentParams(version, changes))
        return await self.published()

    def find(self, before, word=""):
        head = self.text.source[: self.text.source.index(before + word) + len(before)]
        line, column = head.count("\n"), len(head.rpartition("\n")[2].encode("utf-16-le")) // 2
        return t.Range(t.Position(line, column), t.Position(line, column + len(word)))

    def at(self, before):
        return {"text_document": self.id, "position": self.find(before).start}

    def read(self, where):
        start, end = self.text.offset_at_position(where.start), self.text.offset_at_position(where.end)
        return self.text.source[start:end]


@pytest_lsp.fixture(
    params=[("visual-studio-code", "note.process.txt"), ("neovim", "note.md")],
    config=pytest_lsp.ClientServerConfig(server_command=[str(APROC), "lsp"]),
)
async def client(request, lsp_client: pytest_lsp.LanguageClient, tmp_path):
    editor, name = request.param
    text = f"# 😀 Notes\n\n```\n{DOCUMENT}```\n" if name.endswith(".md") else DOCUMENT
    folder = tmp_path / "a library é"
    folder.mkdir()
    (folder / name).write_bytes(text.replace("\n", "\r\n").encode())
    digest = json.loads(aproc("ir", folder / name))["digest"]
    (folder / "once.test.txt").write_bytes(CASE.format(digest).replace("\n", "\r\n").encode())
    lsp_client.feature(t.CLIENT_REGISTER_CAPABILITY)(lambda params: None)
    lsp_client.server = await lsp_client.initialize_session(
        t.InitializeParams(
            capabilities=pytest_lsp.client_capabilities(editor),
            workspace_folders=[t.WorkspaceFolder(folder.as_uri(), "library")],
        )
    )
    lsp_client.note, lsp_client.case = Buffer(lsp_client, folder / name), Buffer(lsp_client, folder / "once.test.txt")
    assert await lsp_client.note.open() == []
    yield
    await lsp_client.shutdown_session()


def edits_of(edit, buffer):
    if edit.document_changes is None:
        return list(edit.changes[buffer.uri])
    [change] = [change for change in edit.document_changes if change.text_document.uri == buffer.uri]
    return list(change.edits)


async def test_a_slip_is_marked_and_its_quick_fix_repairs_it(client):
    note, clean = client.note, client.note.text.source
    [found] = await note.apply([t.TextEdit(note.find("editor   after: ", "write-up"), "wirte-up")])
    assert (found.code, found.severity, note.read(found.range)) == ("unknown-phase", 1, "wirte-up")
    [action] = await client.text_document_code_action_async(
        t.CodeActionParams(note.id, found.range, t.CodeActionContext([found]))
    )
    assert await note.apply(edits_of(action.edit, note)) == []
    assert note.text.source == clean

    [found] = await note.apply([t.TextEdit(note.find("\n", "measures"), "mesures")])
    context = t.CodeActionContext([], only=[t.CodeActionKind.SourceFixAll])
    [action] = await client.text_document_code_action_async(t.CodeActionParams(note.id, found.range, context))
    assert await note.apply(edits_of(action.edit, note)) == []
    assert note.text.source == clean


async def test_a_stale_case_is_marked_as_its_document_changes_and_can_be_pinned_again(client):
    note, case = client.note, client.case
    assert await case.open() == []
    await note.apply([t.TextEdit(note.find("limit: ", "2"), "3")])
    [found] = await case.published()
    assert found.code == "stale-digest"
    actions = await client.text_document_code_action_async(
        t.CodeActionParams(case.id, found.range, t.CodeActionContext([found]))
    )
    assert await case.apply(edits_of(actions[0].edit, case)) == []


@pytest.mark.parametrize(
    ("name", "before", "label", "replaced"),
    [
        ("note", "write-up   automation: ", "supervised", "never"),
        ("note", "a note   ow", "by:", "owner:"),
        ("note", "read   owner: ", "poster", "editor"),
        ("note", "editor   after: wr", "write-up", "write-up"),
        ("case", "changes: [", "redo", "redo"),
    ],
)
async def test_completion(client, name, before, label, replaced):
    buffer = getattr(client, name)
    await client.case.open()
    items = await client.text_document_completion_async(t.CompletionParams(**buffer.at(before)))
    [item] = [item for item in items if item.label == label]
    assert buffer.read(item.text_edit.range) == replaced


async def test_hover(client):
    level = await client.text_document_hover_async(t.HoverParams(**client.note.at("automation: ne")))
    assert client.note.read(level.range) == "never"
    assert "person" in level.contents.value
    phase = await client.text_document_hover_async(t.HoverParams(**client.note.at("after: si")))
    assert "Waits for: write-up\n\nFollowed by: post" in phase.contents.value


async def test_definition_references_and_highlights(client):
    note, case = client.note, client.case
    await case.open()
    [place] = await client.text_document_definition_async(t.DefinitionParams(**case.at("stand-in: wr")))
    assert (place.uri, place.range) == (note.uri, note.find("\n  ", "write-up"))
    places = await client.text_document_references_async(
        t.ReferenceParams(t.ReferenceContext(include_declaration=True), **note.at("after: wr"))
    )
    assert [{note.uri: note, case.uri: case}[place.uri].read(place.range) for place in places] == ["write-up"] * 5
    marks = await client.text_document_document_highlight_async(t.DocumentHighlightParams(**note.at("after: wr")))
    assert [note.read(mark.range) for mark in marks] == ["write-up"] * 4


async def test_rename_reaches_a_case_that_is_not_open(client):
    note, case, clean = client.note, client.case, client.note.text.source
    here = note.at("after: wr")
    assert note.read(await client.text_document_prepare_rename_async(t.PrepareRenameParams(**here))) == "write-up"
    with pytest.raises(JsonRpcException, match="is taken"):
        await client.text_document_rename_async(t.RenameParams(new_name="sign", **here))
    edit = await client.text_document_rename_async(t.RenameParams(new_name="draft", **here))
    assert await note.apply(edits_of(edit, note)) == []
    assert note.text.source == clean.replace("write-up", "draft")
    await case.open()
    assert await case.apply(edits_of(edit, case)) == []
    assert "stand-in: draft = 😀\r\n" in case.text.source


async def test_outline_symbols_and_folds(client):
    note = client.note
    outline = await client.text_document_document_symbol_async(t.DocumentSymbolParams(note.id))
    assert [node.name for node in outline[:3]] == ["post a note 😀", "phases", "handoffs"]
    assert [note.read(node.selection_range) for node in outline[1].children] == ["write-up", "sign", "post"]
    symbols = await client.workspace_symbol_async(t.WorkspaceSymbolParams("POST"))
    assert [symbol.name for symbol in symbols] == ["post a note 😀", "post"]
    folds = await client.text_document_folding_range_async(t.FoldingRangeParams(note.id))
    first = note.find("phases").start.line
    assert {(first, first + 4), (first + 3, first + 4)} <= {(fold.start_line, fold.end_line) for fold in folds}


async def test_semantic_tokens(client):
    note, legend = client.note, client.server.capabilities.semantic_tokens_provider.legend
    data = (await client.text_document_semantic_tokens_full_async(t.SemanticTokensParams(note.id))).data
    line = column = 0
    tokens = []
    for down, across, length, kind, _ in zip(*[iter(data)] * 5, strict=True):
        line, column = line + down, across + (0 if down else column)
        if line == note.find("  sign - ").start.line:
            where = t.Range(t.Position(line, column), t.Position(line, column + length))
            tokens.append(f"{note.read(where)}={legend.token_types[kind]}")
    assert " ".join(tokens) == (
        "sign=function human=modifier owner=property editor=type after=property write-up=function "
        "automation=property never=enumMember"
    )


async def test_formatting_equals_the_command_and_the_picture_names_each_phase(client, tmp_path):
    note = client.note
    copy = tmp_path / note.uri.rpartition("/")[2]
    copy.write_bytes(note.text.source.encode())
    aproc("fmt", copy)
    params = t.DocumentFormattingParams(note.id, t.FormattingOptions(tab_size=4, insert_spaces=True))
    assert await note.apply(list(await client.text_document_formatting_async(params))) == []
    assert note.text.source == copy.read_bytes().decode()
    assert not await client.text_document_formatting_async(params)

    picture = await client.protocol.send_request_async("aproc/graph", {"textDocument": {"uri": note.uri}})
    assert [phase.name for phase in picture.phases] == ["write-up", "sign", "post"]
    assert 'data-phase="sign"' in picture.svg
