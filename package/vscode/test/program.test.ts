import assert from "node:assert/strict";
import { appendFileSync, copyFileSync, cpSync, existsSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { type TestContext, test } from "node:test";

import { locate, probe, runCase } from "../src/program";
import { APROC, PROJECT, read, scratch } from "./support";

function example(t: TestContext): { folder: string; path: string } {
  const folder = join(scratch(t), "survey");
  cpSync(join(PROJECT, "corpus/examples/survey"), folder, { recursive: true });
  return { folder, path: join(folder, "suite/one-report.test.txt") };
}

test("no setting finds the program in the workspace", () => {
  assert.equal(locate(" "), "aproc");
  assert.equal(locate("/opt/my tools/aproc"), "/opt/my tools/aproc");
  assert.equal(locate("~/bin/aproc"), join(homedir(), "bin/aproc"));
  assert.equal(locate("./bin/aproc"), join(homedir(), "bin/aproc"));
});

test("a missing program is named, with the setting that mends it", async (t) => {
  await probe(APROC);
  await assert.rejects(probe(join(scratch(t), "aproc")), /aproc" was not found.*aproc\.path/);
});

test("agents are called only when the run is not simulated", async (t) => {
  const { folder, path } = example(t);
  const script = join(folder, "surveyor.sh");
  writeFileSync(script, read(script).replace("\n", "\ntouch called\n"));
  for (const simulate of [true, false]) {
    assert.equal((await runCase(APROC, path, simulate)).verdict, "passed");
    assert.equal(existsSync(join(folder, "called")), !simulate);
  }
});

test("a failure has its line", async (t) => {
  const { path } = example(t);
  const line = read(path).split("\n").length;
  appendFileSync(path, "expect: goal not reached\n");
  const { verdict, problems } = await runCase(APROC, path, true);
  assert.deepEqual([verdict, problems.map((problem) => problem.line)], ["failed", [line]]);
});

test("a file's name is never a command or an option", async (t) => {
  const { folder, path } = example(t);
  const odd = join(folder, "suite/--generate $(touch made); 🧾.test.txt");
  copyFileSync(path, odd);
  const before = readdirSync(folder, { recursive: true });
  assert.equal((await runCase(APROC, odd, true)).verdict, "passed");
  assert.deepEqual(readdirSync(folder, { recursive: true }), before);
});

test("a run that cannot start gives aproc's reason", async (t) => {
  const { folder, path } = example(t);
  rmSync(join(folder, "aproc.toml"));
  await assert.rejects(runCase(APROC, path, false), /aproc\.toml/);
});
