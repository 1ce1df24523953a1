// Which files are ours. Whether they are right is the server's business.

import * as vscode from "vscode";

export const DOCUMENT = "agent-process";
export const CASE = "agent-process-test";
export const PAGE = "markdown";
export const SCHEMES = ["file", "untitled"];

export function opensCase(text: string): boolean {
  return /^[ \t]*TEST:/m.test(text);
}

export function holdsProcess(document: vscode.TextDocument): boolean {
  const { languageId, uri } = document;
  const isOurs = languageId === DOCUMENT || (languageId === PAGE && /^[ \t]*PROCESS:/m.test(document.getText()));
  return isOurs && SCHEMES.includes(uri.scheme);
}

/** Calls `listener` for each document that is open now, is opened, or changes. */
export function onEveryText(listener: (document: vscode.TextDocument) => void): vscode.Disposable {
  vscode.workspace.textDocuments.forEach(listener);
  return vscode.Disposable.from(
    vscode.workspace.onDidOpenTextDocument(listener),
    vscode.workspace.onDidChangeTextDocument(({ document }) => listener(document)),
  );
}

/** Other tools have `*.test.txt` files too, so one is claimed by what it says, and only once: the user may switch it back. */
export function claimCases(): vscode.Disposable {
  const claimed = new WeakSet<vscode.TextDocument>();
  return onEveryText((document) => {
    const isCandidate = document.languageId === "plaintext" && document.uri.path.toLowerCase().endsWith(".test.txt");
    if (isCandidate && !claimed.has(document) && opensCase(document.getText())) {
      claimed.add(document);
      void vscode.languages.setTextDocumentLanguage(document, CASE);
    }
  });
}

/** Keeps the context key that shows our commands on a Markdown page. */
export function markPages(): vscode.Disposable {
  let marked = false;
  const mark = () => {
    const document = vscode.window.activeTextEditor?.document;
    const holds = document?.languageId === PAGE && holdsProcess(document);
    if (holds !== marked) void vscode.commands.executeCommand("setContext", "aproc.pageHoldsProcess", (marked = holds));
  };
  return vscode.Disposable.from(vscode.window.onDidChangeActiveTextEditor(mark), onEveryText(mark));
}
