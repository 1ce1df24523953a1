import assert from "node:assert/strict";
import { existsSync, mkdtempSync, readFileSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import type { TestContext } from "node:test";

export const PACKAGE = resolve(__dirname, "..");
export const PROJECT = resolve(PACKAGE, "../..");
export const APROC = resolve(PROJECT, process.env.APROC ?? "target/debug/aproc");

export function read(...path: string[]): string {
  return readFileSync(resolve(...path), "utf8");
}

export function filesUnder(folder: string, name: RegExp): string[] {
  const found = readdirSync(folder, { recursive: true, encoding: "utf8" }).filter((path) => name.test(path));
  assert.notEqual(found.length, 0, `nothing under ${folder} matches ${name}`);
  return found.map((path) => join(folder, path));
}

export function scratch(t: TestContext): string {
  const folder = mkdtempSync(join(tmpdir(), "aproc-"));
  t.after(() => rmSync(folder, { recursive: true }));
  return folder;
}

/** They are not ours to publish, so they lie beside the repository. */
export function realDocuments(t: TestContext): string | undefined {
  const folder = resolve(PROJECT, "../shared/real-documents");
  if (existsSync(folder)) return folder;
  assert.equal(process.env.CI, undefined, `${folder} is absent, and CI must test against it`);
  t.skip(`NOT RUN: needs ${folder}`);
}
