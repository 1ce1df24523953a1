// The panel beside the text, which follows the active editor.

import { basename } from "node:path";
import * as vscode from "vscode";

import { holdsProcess } from "../languages";
import type { Server } from "../server";
import { page } from "./page";
import { Album, type FromPage, type ToPage } from "./picture";

const PAUSE_IN_TYPING_MS = 150;

export class Preview {
  private panel?: vscode.WebviewPanel;
  private editor?: vscode.TextEditor;
  private readonly albums = new WeakMap<vscode.TextDocument, Album>();
  private timer?: NodeJS.Timeout;
  private latestRequest = 0;
  private readonly listeners: vscode.Disposable;

  constructor(
    private readonly server: Server,
    private readonly root: vscode.Uri,
  ) {
    this.listeners = vscode.Disposable.from(
      vscode.window.onDidChangeActiveTextEditor((editor) => this.follow(editor)),
      vscode.window.onDidChangeTextEditorSelection(({ textEditor }) => textEditor === this.editor && this.markCursor()),
      vscode.workspace.onDidChangeTextDocument(({ document }) => {
        if (document !== this.editor?.document) return this.follow(vscode.window.activeTextEditor);
        clearTimeout(this.timer);
        this.timer = setTimeout(() => void this.draw(), PAUSE_IN_TYPING_MS);
      }),
      vscode.window.registerWebviewPanelSerializer("aproc.graph", {
        deserializeWebviewPanel: (panel) => Promise.resolve(this.adopt(panel)),
      }),
      server.onDidStart(() => this.draw()),
    );
  }

  dispose(): void {
    clearTimeout(this.timer);
    this.listeners.dispose();
  }

  open(): void {
    if (this.panel) return this.panel.reveal(undefined, true);
    this.adopt(
      vscode.window.createWebviewPanel("aproc.graph", "Graph", {
        viewColumn: vscode.ViewColumn.Beside,
        preserveFocus: true,
      }),
    );
  }

  private adopt(panel: vscode.WebviewPanel): void {
    this.panel?.dispose();
    this.panel = panel;
    const [{ webview }, dist] = [panel, vscode.Uri.joinPath(this.root, "dist")];
    const address = (name: string) => webview.asWebviewUri(vscode.Uri.joinPath(dist, name)).toString();
    webview.options = { enableScripts: true, enableForms: false, localResourceRoots: [dist] };
    // A hidden page is thrown away, and says that it is ready each time it comes back.
    webview.onDidReceiveMessage((message: FromPage) =>
      message.kind === "ready" ? this.draw() : this.jump(message.phase),
    );
    webview.html = page(address("view.js"), address("view.css"));
    panel.onDidDispose(() => (this.panel = this.editor = undefined));
    [vscode.window.activeTextEditor, ...vscode.window.visibleTextEditors].some(
      (editor) => (this.follow(editor), this.editor),
    );
  }

  private follow(editor?: vscode.TextEditor): void {
    if (!this.panel || !editor || editor === this.editor || !holdsProcess(editor.document)) return;
    this.editor = editor;
    this.panel.title = `Graph: ${basename(editor.document.fileName)}`;
    void this.draw();
  }

  private album(document: vscode.TextDocument): Album {
    const album = this.albums.get(document) ?? new Album();
    this.albums.set(document, album);
    return album;
  }

  private post(message: ToPage): void {
    void this.panel?.webview.postMessage(message);
  }

  private async draw(): Promise<void> {
    const [document, request] = [this.editor?.document, ++this.latestRequest];
    if (!this.panel?.visible) return;
    if (!document || document.isClosed) {
      return this.post({ kind: "picture", file: "", svg: "", notice: "Open a process to see its graph." });
    }
    const graph = await this.server.graph(document).catch((error: Error) => error);
    if (request !== this.latestRequest) return;
    this.post({ kind: "picture", file: document.uri.toString(), ...this.album(document).next(graph) });
    this.markCursor();
  }

  private markCursor(): void {
    if (this.editor)
      this.post({ kind: "cursor", phase: this.album(this.editor.document).phaseAt(this.editor.selection.active.line) });
  }

  private async jump(name: string): Promise<void> {
    if (!this.editor) return;
    const { document, viewColumn } = this.editor;
    const start = this.album(document).phases.find((phase) => phase.name === name)?.start;
    if (!start) return;
    const selection = new vscode.Range(start.line, start.character, start.line, start.character);
    await vscode.window.showTextDocument(document.uri, { viewColumn: viewColumn ?? vscode.ViewColumn.One, selection });
  }
}
