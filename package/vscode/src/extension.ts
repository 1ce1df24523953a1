import * as vscode from "vscode";

import { Cases } from "./cases";
import { CASE, claimCases, holdsProcess, markPages, onEveryText } from "./languages";
import { Preview } from "./preview/panel";
import { Server } from "./server";

let server: Server | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const ours = (server = new Server());
  const [cases, preview] = [new Cases(), new Preview(ours, context.extensionUri)];
  const command = (name: string, act: (editor: vscode.TextEditor) => unknown) =>
    vscode.commands.registerCommand(name, () => vscode.window.activeTextEditor && act(vscode.window.activeTextEditor));
  // A case is run from disk, with a document that may be open too.
  const test =
    (simulate: boolean) =>
    async ({ document }: vscode.TextEditor) => {
      if (await vscode.workspace.saveAll()) await cases.runOne(document.uri, simulate);
    };

  context.subscriptions.push(
    cases,
    preview,
    claimCases(),
    markPages(),
    // Somebody who only opens a README needs no server, and no word that it is missing.
    onEveryText((document) => {
      if (!ours.wasStarted && (document.languageId === CASE || holdsProcess(document))) void ours.start();
    }),
    vscode.workspace.onDidChangeConfiguration((change) => {
      if (change.affectsConfiguration("aproc.path") && ours.wasStarted) void ours.restart();
    }),
    vscode.commands.registerCommand("aproc.restart", () => ours.restart()),
    vscode.commands.registerCommand("aproc.showGraph", () => preview.open()),
    command("aproc.formatPage", (editor) => ours.format(editor)),
    command("aproc.simulateCase", test(true)),
    command("aproc.runCase", test(false)),
  );
}

export function deactivate(): Promise<void> | undefined {
  return server?.stop();
}
