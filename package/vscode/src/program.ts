// Finds and calls `aproc`, never through a shell.

import { execFile } from "node:child_process";
import { homedir } from "node:os";
import { basename, dirname, resolve } from "node:path";

/** One of the `cases[]` of `aproc test --json`. Lines count from 1. */
export interface CaseReport {
  verdict: "passed" | "failed" | "refused";
  problems: { line: number; message: string }[];
  expectations: { line: number; expect: string; result: "met" | "not-met" | "not-checked" }[];
  ran: string[];
  notes: string[];
}

const MOST_OUTPUT = 64 * 1024 * 1024;

/** A relative path counts from the home folder, so that no workspace can supply the program. */
export function locate(setting: string): string {
  const named = setting.trim() || "aproc";
  return basename(named) === named ? named : resolve(homedir(), named.replace(/^~[/\\]/, ""));
}

/** Standard output, if the program ends with one of the exit codes in `answers`. */
function call(program: string, args: string[], cwd: string, answers: number[], signal?: AbortSignal): Promise<string> {
  return new Promise((done, fail) => {
    execFile(program, args, { cwd, signal, maxBuffer: MOST_OUTPUT }, (error, output, complaint) => {
      const code = error ? error.code : 0;
      if (typeof code === "number" && answers.includes(code)) {
        done(output);
      } else if (code === "ENOENT") {
        fail(new Error(`"${program}" was not found. Install aproc, or say where it is in the setting aproc.path.`));
      } else {
        fail(new Error(complaint.trim() || `"${program}" could not be run: ${error?.message}`));
      }
    }).stdin?.end();
  });
}

/** Fails, with the reason, unless the program has a language server. */
export async function probe(program: string): Promise<void> {
  await call(program, ["lsp", "--help"], homedir(), [0]);
}

export async function runCase(
  program: string,
  path: string,
  simulate: boolean,
  signal?: AbortSignal,
): Promise<CaseReport> {
  const args = ["test", "--json", ...(simulate ? ["--simulate"] : []), "--", path];
  const results = JSON.parse(await call(program, args, dirname(path), [0, 1], signal)) as {
    cases: CaseReport[];
    untested: string[];
  };
  const [report] = results.cases;
  if (!report) throw new Error(results.untested.join("\n"));
  return report;
}
