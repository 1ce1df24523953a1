import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type TestContext, test } from "node:test";

import { APROC, PACKAGE, read, scratch } from "./support";

/** Each snippet as it stands when every suggestion is accepted. */
function expanded(file: string): Map<string, string> {
  const snippets = JSON.parse(read(PACKAGE, "snippets", file)) as Record<string, { body: string[] }>;
  const expand = (body: string) => {
    const values: Record<string, string> = { CURRENT_YEAR: "2027", CURRENT_MONTH: "01", CURRENT_DATE: "04" };
    return body
      .replace(
        /\$\{(\d+)(?::([^}]*)|\|([^,]*)[^}]*)\}/g,
        (_, stop: string, words?: string, choice?: string) => (values[stop] = (words ?? choice)!),
      )
      .replace(/\$(\w+)/g, (_, name: string) => values[name] ?? assert.fail(`$${name} has no value`));
  };
  return new Map(Object.entries(snippets).map(([name, { body }]) => [name, `${expand(body.join("\n"))}\n`]));
}

function assertClean(t: TestContext, name: string, text: string): void {
  // A case's document is sought in the folder above it too.
  const cwd = join(scratch(t), "alone");
  mkdirSync(cwd);
  writeFileSync(join(cwd, name), text);
  const { stdout } = spawnSync(APROC, ["check", "--format", "json", name], { cwd, encoding: "utf8" });
  assert.deepEqual((JSON.parse(stdout) as { files: { diagnostics: unknown[] }[] }).files[0]!.diagnostics, [], text);
}

const documents = expanded("document.json");
/** The line of the whole document that a snippet goes above, and any heading that it needs. */
const PLACES: Record<string, [before: string, heading?: string]> = {
  Item: ["concurrency:"],
  Watch: ["concurrency:"],
  "Run-scoped line": ["handoffs:", "run-scoped:\n"],
  Handoff: ["bindings:"],
  Deviation: ["bindings:", "deviations:\n"],
};
for (const [name, snippet] of documents) {
  test(`the checker has nothing to say about the snippet "${name}"`, (t) => {
    const [before, heading = ""] = PLACES[name] ?? ["handoffs:"];
    const addition = name === "Process" ? "" : heading + snippet.replace(/^(?=.)/gm, "  ");
    assertClean(t, "a.process.txt", documents.get("Process")!.replace(before, addition + before));
  });
}

const cases = expanded("case.json");
for (const [name, snippet] of cases) {
  test(`the checker has nothing to say about the snippet "${name}"`, (t) => {
    assertClean(t, "a.test.txt", cases.get("Test case")! + (name === "Test case" ? "" : snippet));
  });
}
