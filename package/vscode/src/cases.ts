// Test cases in VS Code's Testing view.

import { basename, dirname } from "node:path";
import * as vscode from "vscode";

import { CASE, onEveryText, opensCase } from "./languages";
import { type CaseReport, runCase } from "./program";
import { program } from "./server";

const PATTERN = "**/*.test.txt";

export class Cases {
  private readonly controller = vscode.tests.createTestController("aproc", "Agent Processes");
  private readonly simulated = this.profile("Simulate", true);
  private readonly withAgents = this.profile("Run with agents", false);
  private readonly owned: vscode.Disposable[] = [this.controller];

  constructor() {
    this.controller.refreshHandler = () => this.discover();
    this.controller.resolveHandler = () => {
      const watcher = vscode.workspace.createFileSystemWatcher(PATTERN);
      watcher.onDidCreate((uri) => this.read(uri));
      watcher.onDidChange((uri) => this.read(uri));
      watcher.onDidDelete((uri) => this.controller.items.delete(uri.toString()));
      this.owned.push(watcher);
      return this.discover();
    };
    this.owned.push(
      onEveryText(({ languageId, uri }) => languageId === CASE && uri.scheme === "file" && this.item(uri)),
    );
  }

  dispose(): void {
    vscode.Disposable.from(...this.owned).dispose();
  }

  async runOne(uri: vscode.Uri, simulate: boolean): Promise<void> {
    const request = new vscode.TestRunRequest([this.item(uri)], [], simulate ? this.simulated : this.withAgents);
    await this.run(request, simulate);
  }

  private profile(label: string, simulate: boolean): vscode.TestRunProfile {
    return this.controller.createRunProfile(
      label,
      vscode.TestRunProfileKind.Run,
      (request) => this.run(request, simulate),
      simulate,
    );
  }

  private async discover(): Promise<void> {
    const known = [...this.controller.items].map(([, item]) => item.uri!);
    for (const uri of [...known, ...(await vscode.workspace.findFiles(PATTERN, "**/node_modules/**"))])
      await this.read(uri);
  }

  private async read(uri: vscode.Uri): Promise<void> {
    const text = await vscode.workspace.fs.readFile(uri).then(
      (bytes) => new TextDecoder(bytes[0] === 0xff ? "utf-16le" : "utf-8").decode(bytes),
      () => "",
    );
    // In a suite, a case with a slip in its first line must fail, and not vanish.
    const isCase = opensCase(text) || (text !== "" && dirname(uri.path).endsWith(".suite"));
    if (uri.scheme === "file" && isCase) this.item(uri);
    else this.controller.items.delete(uri.toString());
  }

  private item(uri: vscode.Uri): vscode.TestItem {
    const known = this.controller.items.get(uri.toString());
    if (known) return known;
    const item = this.controller.createTestItem(uri.toString(), basename(uri.fsPath, ".test.txt"), uri);
    item.description = dirname(vscode.workspace.asRelativePath(uri));
    item.range = new vscode.Range(0, 0, 0, 0);
    this.controller.items.add(item);
    return item;
  }

  private async run(request: vscode.TestRunRequest, simulate: boolean): Promise<void> {
    if (!vscode.workspace.isTrusted) {
      void vscode.window.showErrorMessage("Test cases run only in a trusted folder, since they can start its agents.");
      return;
    }
    // "All" may be asked for before the Testing view has ever been opened.
    if (!request.include) await this.discover();
    const asked = request.include ?? [...this.controller.items].map(([, item]) => item);
    const items = asked.filter((item) => !request.exclude?.includes(item));
    const run = this.controller.createTestRun(request);
    const stop = new AbortController();
    run.token.onCancellationRequested(() => stop.abort());
    items.forEach((item) => run.enqueued(item));
    if (simulate) run.appendOutput("Simulated: no agent is called.\r\n");
    for (const item of items) {
      if (stop.signal.aborted) break;
      run.started(item);
      const started = Date.now();
      try {
        const report = await runCase(program(), item.uri!.fsPath, simulate, stop.signal);
        show(run, item, report, Date.now() - started);
      } catch (error) {
        if (stop.signal.aborted) run.skipped(item);
        else run.errored(item, new vscode.TestMessage((error as Error).message));
      }
    }
    run.end();
  }
}

function show(run: vscode.TestRun, item: vscode.TestItem, report: CaseReport, took: number): void {
  const at = (line: number) => new vscode.Location(item.uri!, new vscode.Position(Math.max(line - 1, 0), 0));
  // The output is a terminal, and the words are the user's.
  const say = (words: string, location?: vscode.Location) =>
    run.appendOutput(`${words.replace(/\p{Cc}/gu, " ")}\r\n`, location, item);
  say(`${item.label}: ${report.verdict}${report.ran.length > 0 ? `; ran ${report.ran.join(", ")}` : ""}`);
  report.notes.forEach((note) => say(note));
  for (const { line, expect, result } of report.expectations) {
    if (result === "not-checked") say(`not checked: ${expect}`, at(line));
  }
  const messages = report.problems.map(({ line, message }) =>
    Object.assign(new vscode.TestMessage(message), { location: at(line) }),
  );
  if (report.verdict === "passed") run.passed(item, took);
  else if (report.verdict === "failed") run.failed(item, messages, took);
  else run.errored(item, messages, took);
}
