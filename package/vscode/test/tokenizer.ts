// VS Code's own tokenizer, with the grammars that the manifest names and VS Code's grammar for Markdown.

import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import * as oniguruma from "vscode-oniguruma";
import { INITIAL, Registry, parseRawGrammar } from "vscode-textmate";

import { PACKAGE, read } from "./support";

export const [DOCUMENT, CASE, PAGE] = ["source.agent-process", "source.agent-process-test", "text.html.markdown"];

export interface Token {
  line: number;
  text: string;
  scopes: string[];
}

interface Contribution {
  scopeName: string;
  path: string;
  injectTo?: string[];
}

const manifest = JSON.parse(read(PACKAGE, "package.json")) as { contributes: { grammars: Contribution[] } };
const theirs = [
  { scopeName: PAGE, path: "node_modules/tm-grammars/grammars/markdown.json" },
  { scopeName: "source.json", path: "node_modules/tm-grammars/grammars/json.json" },
];
const onigLib = oniguruma
  .loadWASM(readFileSync(resolve(PACKAGE, "node_modules/vscode-oniguruma/release/onig.wasm")))
  .then(() => oniguruma);

function tokenizer(grammars: Contribution[]) {
  const registry = new Registry({
    onigLib,
    loadGrammar: (scope) => {
      const path = grammars.find(({ scopeName }) => scopeName === scope)?.path;
      return Promise.resolve(path ? parseRawGrammar(read(PACKAGE, path), path) : null);
    },
    getInjections: (scope) =>
      grammars.filter(({ injectTo }) => injectTo?.includes(scope)).map(({ scopeName }) => scopeName),
  });
  return async (text: string, scope = DOCUMENT): Promise<Token[]> => {
    const grammar = (await registry.loadGrammar(scope))!;
    let state = INITIAL;
    return text.split("\n").flatMap((words, line) => {
      const { tokens, ruleStack } = grammar.tokenizeLine(words, state);
      state = ruleStack;
      return tokens.map(({ startIndex, endIndex, scopes }) => ({
        line,
        text: words.slice(startIndex, endIndex),
        scopes,
      }));
    });
  };
}

export const tokenize = tokenizer([...manifest.contributes.grammars, ...theirs]);
export const tokenizeWithoutOurs = tokenizer(theirs);

/** The words whose innermost scope starts with `scope`. */
export function coloured(tokens: Token[], scope: string): string[] {
  return tokens
    .filter(({ scopes }) => scopes.at(-1)!.startsWith(scope) && scopes.at(-1)!.endsWith(".agent-process"))
    .map(({ text }) => text.trim())
    .filter(Boolean);
}

/** Every word that we colour, with its scope, wherever the text stands. */
export function colours(tokens: Token[]): string[] {
  const isOurs = (scope: string) => scope.endsWith(".agent-process") && !/^(source|meta)\./.test(scope);
  return tokens
    .filter(({ text, scopes }) => text.trim() && isOurs(scopes.at(-1)!))
    .map(({ text, scopes }) => `${text.trim()} ${scopes.at(-1)}`);
}
