// The language server's life, and the requests that we make ourselves.

import { homedir } from "node:os";
import * as vscode from "vscode";
import * as lsp from "vscode-languageclient/node";

import { CASE, DOCUMENT, PAGE, SCHEMES } from "./languages";
import type { Graph } from "./preview/picture";
import { locate, probe } from "./program";

export function program(): string {
  return locate(vscode.workspace.getConfiguration("aproc").get("path", ""));
}

function selector(...languages: string[]) {
  return languages.flatMap((language) => SCHEMES.map((scheme) => ({ language, scheme })));
}

export class Server {
  private client?: Promise<lsp.LanguageClient | undefined>;
  private readonly log = vscode.window.createOutputChannel("aproc");
  private readonly started = new vscode.EventEmitter<void>();
  readonly onDidStart = this.started.event;

  /** Starts it once. After a failure the user has been told, and nothing is tried until a restart. */
  start(): Promise<lsp.LanguageClient | undefined> {
    return (this.client ??= this.launch());
  }

  async restart(): Promise<void> {
    await (this.client = this.stop().then(() => this.launch()));
  }

  async stop(): Promise<void> {
    const client = await this.client;
    await client?.dispose().catch((error) => this.log.appendLine(String(error)));
  }

  get wasStarted(): boolean {
    return this.client !== undefined;
  }

  private async launch(): Promise<lsp.LanguageClient | undefined> {
    const command = program();
    try {
      await probe(command);
      const options = { documentSelector: selector(DOCUMENT, CASE, PAGE), outputChannel: this.log };
      const client = new lsp.LanguageClient(
        "aproc",
        "aproc",
        { command, args: ["lsp"], options: { cwd: homedir() } },
        options,
      );
      // The client also starts a server again by itself, after a crash.
      client.onDidChangeState(({ newState }) => {
        if (newState !== lsp.State.Running) return;
        client.start().then(
          () => this.settleIn(client),
          (error) => this.log.appendLine(String(error)),
        );
      });
      await client.start();
      return client;
    } catch (error) {
      void complain(error as Error);
      return undefined;
    }
  }

  /** A second formatter for Markdown would stop the user's own from being the default. */
  private settleIn(client: lsp.LanguageClient): void {
    const formatting = client.getFeature(lsp.DocumentFormattingRequest.method);
    formatting.clear();
    formatting.register({ id: "formatting", registerOptions: { documentSelector: selector(DOCUMENT, CASE) } });
    this.started.fire();
  }

  private async running(): Promise<lsp.LanguageClient> {
    const client = await this.start();
    if (!client) throw new Error("aproc is not running. Check the setting aproc.path.");
    return client;
  }

  /** The picture, with each phase's whole entry as the outline has it. */
  async graph(document: vscode.TextDocument): Promise<Graph | null> {
    type Answer = Omit<Graph, "phases"> & { phases: { name: string; range: lsp.Range }[] };
    const client = await this.running();
    const params = { textDocument: client.code2ProtocolConverter.asTextDocumentIdentifier(document) };
    const [answer, outline] = await Promise.all([
      client.sendRequest<Answer | null>("aproc/graph", params),
      client.sendRequest<lsp.DocumentSymbol[] | null>(lsp.DocumentSymbolRequest.method, params),
    ]);
    const entries = outline?.flatMap((section) => section.children ?? []) ?? [];
    const lastLines = new Map(entries.map(({ range }) => [range.start.line, range.end.line]));
    const place = ({ name, range: { start } }: Answer["phases"][number]) => ({
      name,
      start,
      lastLine: lastLines.get(start.line) ?? start.line,
    });
    return answer && { ...answer, phases: answer.phases.map(place) };
  }

  async format({ document }: vscode.TextEditor): Promise<void> {
    const [client, version] = [await this.running(), document.version];
    const edits = await client.sendRequest(lsp.DocumentFormattingRequest.type, {
      textDocument: client.code2ProtocolConverter.asTextDocumentIdentifier(document),
      options: { tabSize: 2, insertSpaces: true },
    });
    const change = new vscode.WorkspaceEdit();
    change.set(document.uri, (await client.protocol2CodeConverter.asTextEdits(edits)) ?? []);
    if (document.version === version) await vscode.workspace.applyEdit(change);
  }
}

async function complain({ message }: Error): Promise<void> {
  if (await vscode.window.showErrorMessage(`Processes cannot be checked: ${message}`, "Open Settings")) {
    await vscode.commands.executeCommand("workbench.action.openSettings", "aproc.path");
  }
}
