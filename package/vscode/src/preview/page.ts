import { randomBytes } from "node:crypto";

/** The preview's page. No text of a document is in it: pictures come later, as messages. */
export function page(script: string, style: string): string {
  const nonce = randomBytes(16).toString("hex");
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'nonce-${nonce}'; style-src 'nonce-${nonce}'; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Process graph</title>
<link rel="stylesheet" nonce="${nonce}" href="${style}">
</head>
<body>
<header>
<button id="out" aria-label="Zoom out" title="Zoom out (-)">−</button>
<button id="in" aria-label="Zoom in" title="Zoom in (+)">+</button>
<button id="width" title="Fit the width (0)">Fit width</button>
<button id="whole" title="Show the whole picture (9)">Fit all</button>
<span id="zoom"></span>
</header>
<p id="notice" role="status"></p>
<main tabindex="0" aria-label="Process graph"></main>
<script nonce="${nonce}" src="${script}"></script>
</body>
</html>`;
}
