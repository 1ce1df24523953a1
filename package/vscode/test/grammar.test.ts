import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";

import { APROC, PROJECT, filesUnder, read, realDocuments } from "./support";
import { CASE, DOCUMENT, PAGE, coloured, colours, tokenize, tokenizeWithoutOurs } from "./tokenizer";

const [KEY, SECTION, PHASE, LEVEL, BLANK] = [
  "support.type.property-name",
  "keyword.control.section",
  "entity.name.function",
  "constant.language.level",
  "string.other.blank",
];
const RECALL = read(PROJECT, "corpus/valid/recall-a-batch.process.txt");
const scopeOf = (path: string) => (path.endsWith(".md") ? PAGE : path.endsWith(".test.txt") ? CASE : DOCUMENT);

const vocabulary = read(PROJECT, "src/syntax/vocabulary.rs");
function names(type: string): Map<string, string> {
  const body = vocabulary.split(`named!(${type} {`)[1]!.split("}")[0]!;
  return new Map([...body.matchAll(/(\w+) "(.+)"/g)].map(([, variant, name]) => [variant!, name!]));
}
function keys(list: string): string[] {
  const body = vocabulary.split(`pub const ${list}:`)[1]!.split(";")[0]!;
  return [...body.matchAll(/Self::(\w+)/g)].map(([, variant]) => names("Key").get(variant!)!);
}

test("the sections and keys are those of the checker, each in its own place", async () => {
  const grammars = ["document", "case"].map((name) => read(PROJECT, `grammar/${name}.tmLanguage.json`)).join();
  // Every word of the grammars is tried, so one that the checker has dropped is found too.
  const words = [
    ...new Set([...names("Key").values(), ...names("Section").values(), ...grammars.match(/[a-z][a-z-]+/gi)!]),
  ];
  const taken = async (text: (word: string) => string, scope: string, as: string[]) => {
    const found = [];
    for (const word of words) {
      const tokens = await tokenize(text(word), scope);
      const last = tokens.filter(({ line }) => line === tokens.at(-1)!.line);
      if (as.some((colour) => coloured(last, colour).includes(word))) found.push(word);
    }
    return found.sort();
  };
  const places: [string[], string, string][] = [
    [keys("HEADER").concat(...names("Section").values()), "", DOCUMENT],
    [keys("PHASE"), "phases:\n  a - human: b\n    ", DOCUMENT],
    [keys("RUN_SCOPED"), "run-scoped:\n  a - human: b\n    ", DOCUMENT],
    [keys("BINDINGS"), "bindings:\n  ", DOCUMENT],
    [["limit"], "deviations:\n  a -> b: c\n    ", DOCUMENT],
    [[], "handoffs:\n  a -> b: c\n    ", DOCUMENT],
    [keys("CASE_HEADER").concat(keys("CASE_LINES")), "", CASE],
  ];
  for (const [expected, before, scope] of places) {
    assert.deepEqual(await taken((word) => `${before}${word}: <x>`, scope, [KEY, SECTION]), expected.sort(), before);
  }
  assert.deepEqual(
    [...names("Key").values()].filter((key) => !places.some(([expected]) => expected.includes(key))),
    [],
  );
});

test("each part of a document has its colour", async () => {
  const tokens = await tokenize(RECALL);
  assert.deepEqual(coloured(tokens, "entity.name.section"), ["recall a batch"]);
  assert.deepEqual(coloured(tokens, "variable.other.item"), ["report", "photos"]);
  assert.deepEqual(coloured(tokens, "storage.modifier"), ["required", "optional", "read", "write", "trigger"]);
  assert.deepEqual(coloured(tokens, "storage.type.form").slice(0, 6), [
    "harness",
    "system",
    "human",
    "convenes",
    "runs",
    "runs process",
  ]);
  assert.deepEqual(coloured(tokens, "entity.other.attribute-name").slice(0, 3), ["evidence", "paper-trail", "scope"]);
  assert.deepEqual(coloured(tokens, "entity.name.namespace").slice(0, 2), [
    "quality/recall-a-batch",
    "legal/clear-a-notice",
  ]);
  assert.deepEqual(coloured(tokens, "variable.other.measure"), ["cycle time", "quality gate"]);
  assert.deepEqual(coloured(tokens, BLANK), []);
  const route = await tokenize("handoffs:\n  a + b-c →\n    d / the review board [k]: e -> f [g]");
  assert.deepEqual(coloured(route, PHASE), ["a", "b-c", "d"]);
  assert.deepEqual(coloured(route, "keyword.operator"), ["+", "→", "/"]);
});

test("each part of a test case has its colour", async () => {
  const tokens = await tokenize(read(PROJECT, "corpus/valid/reworded-once.test.txt"), CASE);
  assert.deepEqual(coloured(tokens, KEY), [
    "TEST",
    "for",
    "digest",
    "carried",
    "answer",
    "answer",
    "stand-in",
    "expect",
    "expect",
    "expect",
  ]);
  assert.deepEqual(coloured(tokens, "constant.language"), ["approve", "changes", "goal not reached", "ran"]);
  assert.deepEqual(coloured(tokens, PHASE), [
    "decide-recall",
    "check-notice/sign-off",
    "publish-notice",
    "trace-batch",
    "retest",
    "check-notice/sign-off",
  ]);
});

test("a colon in prose makes no key and no section", async () => {
  const tokens = await tokenize(`goal: a page, for example: this one
phases:
  tell - human: the account owner: what changed, never late, and these
         records: all of them
         step-two - human: more words
         owner: dana after: trigger automation:
         never
deviations:
  tell -> tell: over the limit: the order is redone
policy:
  owner: nobody may sign twice`);
  assert.deepEqual(coloured(tokens, KEY), ["goal", "owner", "after", "automation"]);
  assert.deepEqual(coloured(tokens, SECTION), ["phases", "deviations", "policy"]);
  assert.deepEqual(coloured(tokens, LEVEL), ["never"]);
  assert.deepEqual(coloured(tokens, PHASE), ["tell", "tell", "tell"]);
});

test("blanks wrap and nest, and addresses and comparisons are none", async () => {
  const blanks = async (words: string) => coloured(await tokenize(`phases:\n  a - human: ${words}`), BLANK).join("");
  assert.equal(await blanks("x <your\n    owner: <who> -> team> y"), "<yourowner:<who>-> team>");
  assert.equal(await blanks("v<n> and <5 days>"), "<n><5 days>");
  assert.equal(await blanks("<https://a.example/b> <ada@example.com> a < b, c <5 or d > e, f<g"), "");
});

test("an unclosed blank or bracket colours no more than its own entry", async () => {
  const lines = RECALL.split("\n");
  const clean = await tokenize(RECALL);
  for (const [at, line] of lines.entries()) {
    if (/^[a-z -]+:$/.test(line)) continue;
    const next = lines.findIndex((later, index) => index > at && /^( {2})?\S/.test(later));
    const rest = (tokens: typeof clean) => colours(tokens.filter(({ line }) => next > 0 && line >= next));
    for (const slip of [" <never closed", " [open"]) {
      assert.deepEqual(rest(await tokenize(lines.with(at, line + slip).join("\n"))), rest(clean), line);
    }
  }
});

test("a comment, an empty line or a tab does not end a section", async () => {
  const tokens = await tokenize("phases:\n\ta - human: x\n# note\n\nStray words\n\tb - human: y\towner: z");
  assert.deepEqual(coloured(tokens, PHASE), ["a", "b"]);
  assert.deepEqual(coloured(tokens, KEY), ["owner"]);
});

async function agreesWithChecker(paths: string[]) {
  for (const path of paths) {
    const [text, scope] = [read(path), scopeOf(path)];
    const tokens = await tokenize(text, scope);
    assert.deepEqual(
      colours(await tokenize(text.replaceAll("\n", "\r\n"), scope)),
      colours(tokens),
      `${path} with CRLF`,
    );
    if (scope === CASE) {
      assert.deepEqual(coloured(tokens, KEY).slice(0, 3), ["TEST", "for", "digest"], path);
      continue;
    }
    const { phases } = JSON.parse(execFileSync(APROC, ["ir", path], { encoding: "utf8" })) as {
      phases: { name: string; level: string | null }[];
    };
    const headings = tokens.filter((token) => coloured([token], SECTION).length > 0);
    const at = headings.findIndex(({ text }) => text === "phases");
    const section = tokens.filter(({ line }) => line > headings[at]!.line && line < headings[at + 1]!.line);
    assert.deepEqual(
      coloured(section, PHASE),
      phases.map(({ name }) => name),
      path,
    );
    assert.deepEqual(
      coloured(section, LEVEL),
      phases.flatMap(({ level }) => (level && !level.startsWith("<") ? level : [])),
      path,
    );
    for (const key of ["owner", "after", "automation"]) {
      assert.equal(coloured(section, KEY).filter((found) => found === key).length, phases.length, `${key} in ${path}`);
    }
  }
}

test("the corpus has the phases, keys and levels that the checker finds, with either line ending", async () => {
  await agreesWithChecker(
    ["valid", "examples"].flatMap((folder) => filesUnder(`${PROJECT}/corpus/${folder}`, /\.(txt|md)$/)),
  );
});

test("so have the real documents", async (t) => {
  const folder = realDocuments(t);
  if (folder) await agreesWithChecker(filesUnder(folder, /\.(txt|md)$/));
});

test("a Markdown block that starts with PROCESS: is coloured as a document, and no further", async () => {
  const expected = colours(await tokenize(RECALL));
  const indented = (block: string, margin: string) => block.replace(/^(?=.)/gm, margin);
  const blocks = [
    `\`\`\`\n${RECALL}\`\`\``,
    `~~~text\n\n${RECALL}~~~`,
    `\`\`\`\`process\n${RECALL}\`\`\`\``,
    indented(`\`\`\`\n${RECALL}\`\`\``, " "),
    `- item\n\n${indented(`\`\`\`\n${RECALL}\`\`\``, "  ")}`,
    `1. item\n\n${indented(`\`\`\`\n${RECALL}\`\`\``, "   ")}`,
  ];
  for (const block of blocks) {
    const tokens = await tokenize(`# Page\n\n${block}\n\n# After\n\nowner: <who>`, PAGE);
    assert.deepEqual(colours(tokens), expected, block.slice(0, 20));
    assert.ok(tokens.find(({ text }) => text === "After")!.scopes.includes("markup.heading.markdown"));
  }
  const halfTyped = await tokenize("```\nPROCESS: a <b\n```\n# After", PAGE);
  assert.ok(halfTyped.at(-1)!.scopes.includes("markup.heading.markdown"));
});

test("the rest of Markdown is coloured as it was", async () => {
  const page = [
    "PROCESS: in a paragraph\n",
    "```\n$ cat pay.process.txt\nPROCESS: quoted\nphases:\n```",
    '```json\n{ "a": 1 }\n```',
    "````\n```\nPROCESS: quoted\n```\n````",
    "```\n```",
    "- item\n  ~~~\n  words\n  ~~~",
    "> ```\n> words\n> ```",
    "*the end*",
  ].join("\n");
  const byCharacter = (tokens: { text: string; scopes: string[] }[]) =>
    tokens.flatMap(({ text, scopes }) => [...text].map((letter) => `${letter} ${scopes.join()}`));
  assert.deepEqual(byCharacter(await tokenize(page, PAGE)), byCharacter(await tokenizeWithoutOurs(page, PAGE)));
});
