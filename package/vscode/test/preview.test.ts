// The preview's page in Chromium, with pictures from the real program. SCREENSHOTS names a folder to keep them in.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { type TestContext, after, test } from "node:test";
import { chromium } from "playwright-core";

import { page as html } from "../src/preview/page";
import { Album, type FromPage, type ToPage } from "../src/preview/picture";
import { APROC, PACKAGE, PROJECT, read, scratch } from "./support";

const RECALL = read(PROJECT, "corpus/valid/recall-a-batch.process.txt");
const ORIGIN = "https://preview.invalid";
const THEMES = {
  light: { foreground: "#3b3b3b", "editor-background": "#ffffff", "inputValidation-warningBackground": "#f6f5d2" },
  dark: { foreground: "#cccccc", "editor-background": "#1f1f1f", "inputValidation-warningBackground": "#352a05" },
};

const browser = chromium.launch({ executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium" });
after(async () => (await browser).close());

function svgOf(t: TestContext, text: string): string {
  const path = join(scratch(t), "a.process.txt");
  writeFileSync(path, text);
  return execFileSync(APROC, ["graph", "--format", "svg", path], { encoding: "utf8" });
}

/** Stands in for the editor around a webview. Every request is answered here, and none leaves the browser. */
async function open(t: TestContext, svg: string, theme: keyof typeof THEMES = "light") {
  const page = await (await browser).newPage({ viewport: { width: 640, height: 800 } });
  const [requests, faults]: [string[], Error[]] = [[], []];
  page.on("pageerror", (fault) => faults.push(fault));
  t.after(() => page.close().then(() => assert.deepEqual(faults, [])));
  await page.route("**/*", (route) => {
    const name = basename(new URL(route.request().url()).pathname);
    requests.push(name);
    if (name === "page") return route.fulfill({ contentType: "text/html", body: html("view.js", "view.css") });
    return name.startsWith("view.") ? route.fulfill({ path: join(PACKAGE, "dist", name) }) : route.abort();
  });
  await page.addInitScript(
    "sent = []; acquireVsCodeApi = () => ({ postMessage: (it) => sent.push(it), getState() {}, setState() {} })",
  );
  await page.goto(`${ORIGIN}/page`);
  const variables = {
    ...THEMES[theme],
    "font-size": "13px",
    "font-family": "sans-serif",
    "panel-border": "#888",
    "inputValidation-warningBorder": "#b89500",
  };
  await page.evaluate(
    ({ theme, variables }) => {
      document.body.className = `vscode-${theme}`;
      Object.entries(variables).forEach(([name, value]) => document.body.style.setProperty(`--vscode-${name}`, value));
    },
    { theme, variables },
  );
  const post = (data: ToPage) => page.evaluate((data) => dispatchEvent(new MessageEvent("message", { data })), data);
  const show = (svg: string, notice = "", file = "a") => post({ kind: "picture", file, svg, notice });
  await show(svg);
  return {
    page,
    post,
    show,
    requests,
    sent: () => page.evaluate<FromPage[]>("sent"),
    phase: (name: string) => page.locator(`[data-phase="${name}"]`),
    size: async () => (await page.locator("svg").boundingBox())!,
    scrolled: () => page.locator("main").evaluate((stage) => stage.scrollTop),
    shoot: (name: string) =>
      page.screenshot({ path: process.env.SCREENSHOTS && join(process.env.SCREENSHOTS, `${name}.png`) }),
  };
}

test("the last good picture stays while the text is half typed, and the notice says so", () => {
  const album = new Album();
  const graph = (svg: string, errors: number, line: number) => ({
    svg,
    errors,
    phases: [{ name: "a", start: { line, character: 2 }, lastLine: line + 1 }],
  });
  assert.deepEqual(album.next(null), { svg: "", notice: "There is no process in this file." });
  assert.deepEqual(album.next(graph("part", 2, 5)), {
    svg: "part",
    notice: "The text has 2 errors. The picture may lack something.",
  });
  assert.deepEqual(album.next(graph("good", 0, 5)), { svg: "good", notice: "" });
  assert.deepEqual(album.next(graph("part", 1, 7)), {
    svg: "good",
    notice: "The text has 1 error. This is the last good picture.",
  });
  assert.deepEqual(
    [6, 7, 8, 9].map((line) => album.phaseAt(line)),
    [undefined, "a", "a", undefined],
  );
  assert.deepEqual(album.next(new Error("too large")), {
    svg: "good",
    notice: "Nothing new can be drawn: too large. This is the last good picture.",
  });
});

test("a click or the keyboard goes to a phase", async (t) => {
  const svg = svgOf(t, RECALL);
  const { page, phase, sent, show } = await open(t, svg);
  // Four buttons and the picture come first.
  for (let stop = 0; stop < 6; stop++) await page.keyboard.press("Tab");
  await show(`${svg}\n`);
  await page.keyboard.press("Enter");
  await phase("close-recall").click();
  await page.getByRole("button", { name: "Go to decide-recall, a gate" }).press(" ");
  const jumps = ["trace-batch", "close-recall", "decide-recall"].map((phase) => ({ kind: "jump", phase }));
  assert.deepEqual(await sent(), [{ kind: "ready" }, ...jumps]);
});

test("the phase under the cursor is marked and brought into view, and an edit does not move the view", async (t) => {
  const svg = svgOf(t, RECALL);
  const { page, post, phase, show, scrolled } = await open(t, svg);
  await page.setViewportSize({ width: 640, height: 400 });
  await post({ kind: "cursor", phase: "retest" });
  await post({ kind: "cursor", phase: "close-recall" });
  assert.equal(await page.locator("[aria-current]").getAttribute("data-phase"), "close-recall");
  const [{ y, height }, before] = [(await phase("close-recall").boundingBox())!, await scrolled()];
  assert.ok(before > 0 && y > 0 && y + height < 400);
  await show(`${svg}\n`, "A notice.");
  assert.equal(await scrolled(), before);
  await show(svg, "", "another file");
  assert.equal(await scrolled(), 0);
});

test("it fits the width at first, and zooms by button and by key", async (t) => {
  const { page, size } = await open(t, svgOf(t, RECALL));
  const fitted = await size();
  assert.ok(fitted.width > 600 && fitted.width <= 640);
  await page.getByRole("button", { name: "Zoom in" }).click();
  assert.ok((await size()).width > 750);
  await page.keyboard.press("0");
  assert.equal((await size()).width, fitted.width);
  await page.keyboard.press("-");
  assert.ok((await size()).width < 520);
  await page.getByRole("button", { name: "Fit all" }).click();
  const whole = await size();
  assert.ok(whole.y + whole.height <= 800 && whole.width <= 640);
});

for (const theme of ["light", "dark"] as const) {
  test(`in a ${theme} theme a phase's words stand out from a ${theme} box`, async (t) => {
    const svg = svgOf(t, RECALL);
    const { page, post, phase, show, shoot } = await open(t, svg, theme);
    await post({ kind: "cursor", phase: "decide-recall" });
    await show(svg, "The text has 1 error. This is the last good picture.");
    await shoot(theme);
    await page.keyboard.type("+++");
    const bytes = [...(await phase("retest").screenshot())];
    const greys = await page.evaluate(async (bytes) => {
      const image = await createImageBitmap(new Blob([new Uint8Array(bytes)]));
      const canvas = new OffscreenCanvas(image.width, image.height).getContext("2d")!;
      canvas.drawImage(image, 0, 0);
      return [
        ...canvas
          .getImageData(0, 0, image.width, image.height)
          .data.filter((_, at) => at % 4 === 1)
          .sort(),
      ];
    }, bytes);
    const box = greys[greys.length >> 1]!;
    assert.ok(theme === "dark" ? box < 60 && greys.at(-1)! > 200 : box > 200 && greys[0]! < 60, `the box is ${box}`);
  });
}

test("markup in a document or a notice stays text", async (t) => {
  const markup = `</title></text><img src="x" onerror="sent.push(1)"/><script>sent.push(2)</script>&amp;`;
  const svg = svgOf(
    t,
    RECALL.replace("quality/recall-a-batch", "ref/q/recall")
      .replace("recall a batch", markup)
      .replace("lab robot", markup),
  );
  const { page, show, sent, shoot } = await open(t, svg);
  await show(svg, markup);
  await shoot("markup");
  assert.equal(await page.locator("svg > title").textContent(), markup);
  assert.equal(await page.getByRole("status").textContent(), markup);
  assert.equal(await page.locator("img, main script").count(), 0);
  assert.deepEqual(await sent(), [{ kind: "ready" }]);
});

test("even a picture that was not escaped could run and fetch nothing", async (t) => {
  const { page, phase, sent, requests } = await open(
    t,
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 99 99" onload="sent.push(1)">
    <script>sent.push(2)</script><style>main { display: none }</style><image href="${ORIGIN}/leak" onerror="sent.push(3)"/>
    <rect data-phase="a" width="99" height="99" onclick="sent.push(4)"/></svg>`,
  );
  await phase("a").click();
  await page.waitForLoadState("networkidle");
  assert.deepEqual(await sent(), [{ kind: "ready" }, { kind: "jump", phase: "a" }]);
  assert.deepEqual(requests.sort(), ["page", "view.css", "view.js"]);
});
