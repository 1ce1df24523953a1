// The script of the preview's page.

import type { FromPage, ToPage } from "./picture";

type Zoom = number | "width" | "whole";

const STEP = 1.25;
const [SMALLEST, LARGEST] = [0.05, 4];

const editor = acquireVsCodeApi<{ file: string; zoom: Zoom }>();
const element = (selector: string) => document.querySelector<HTMLElement>(selector)!;
const [stage, notice] = [element("main"), element("#notice")];
const phases = () => [...stage.querySelectorAll<SVGElement>("[data-phase]")];
const send = (message: FromPage) => editor.postMessage(message);

let { file, zoom } = editor.getState() ?? { file: "", zoom: "width" };
let [drawn, scale] = ["", 1];
let current: string | undefined;

function zoomTo(wanted: Zoom): void {
  zoom = typeof wanted === "number" ? Math.min(Math.max(wanted, SMALLEST), LARGEST) : wanted;
  editor.setState({ file, zoom });
  const picture = stage.querySelector("svg");
  if (!picture) return;
  const { width, height } = picture.viewBox.baseVal;
  const across = Math.min(1, stage.clientWidth / width);
  scale = zoom === "width" ? across : zoom === "whole" ? Math.min(across, stage.clientHeight / height) : zoom;
  picture.setAttribute("width", String(Math.floor(width * scale)));
  picture.setAttribute("height", String(Math.floor(height * scale)));
  element("#zoom").textContent = `${Math.round(scale * 100)}%`;
}

/** Keeps the middle of the view where it is. */
function zoomBy(factor: number): void {
  const { scrollLeft, scrollTop, clientWidth, clientHeight } = stage;
  const before = scale;
  zoomTo(scale * factor);
  const moved = (scrolled: number, size: number) => ((scrolled + size / 2) * scale) / before - size / 2;
  stage.scrollTo(moved(scrollLeft, clientWidth), moved(scrollTop, clientHeight));
}

function draw(svg: string, of: string): void {
  const [left, top] = of === file ? [stage.scrollLeft, stage.scrollTop] : [0, 0];
  const focused = phaseOf(document.activeElement);
  if (of !== file) zoom = "width";
  [drawn, file] = [svg, of];
  stage.replaceChildren(...(svg ? [new DOMParser().parseFromString(svg, "image/svg+xml").documentElement] : []));
  for (const phase of phases()) {
    phase.tabIndex = 0;
    phase.role = "button";
    phase.ariaLabel = `Go to ${phase.dataset.phase}${phase.classList.contains("gate") ? ", a gate" : ""}`;
    if (phase.dataset.phase === focused) phase.focus({ preventScroll: true });
  }
  zoomTo(zoom);
  stage.scrollTo(left, top);
}

function mark(name: string | undefined): void {
  for (const phase of phases()) {
    const isCurrent = phase.dataset.phase === name;
    phase.ariaCurrent = isCurrent ? "true" : null;
    if (isCurrent && name !== current) phase.scrollIntoView({ block: "nearest", inline: "nearest" });
  }
  current = name;
}

function phaseOf(target: EventTarget | null): string | undefined {
  return target instanceof Element ? target.closest<SVGElement>("[data-phase]")?.dataset.phase : undefined;
}

function jump(event: Event): void {
  const phase = phaseOf(event.target);
  if (phase === undefined) return;
  event.preventDefault();
  send({ kind: "jump", phase });
}

const controls: [button: string, keys: string[], act: () => void][] = [
  ["#in", ["+", "="], () => zoomBy(STEP)],
  ["#out", ["-"], () => zoomBy(1 / STEP)],
  ["#width", ["0"], () => zoomTo("width")],
  ["#whole", ["9"], () => zoomTo("whole")],
];
controls.forEach(([button, , act]) => element(button).addEventListener("click", act));

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "Enter" || event.key === " ") jump(event);
  controls.find(([, keys]) => keys.includes(event.key))?.[2]();
});
stage.addEventListener("click", jump);
stage.addEventListener(
  "wheel",
  (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    zoomBy(STEP ** (-event.deltaY / 100));
  },
  { passive: false },
);
new ResizeObserver(() => zoomTo(zoom)).observe(stage);

addEventListener("message", ({ data }: MessageEvent<ToPage>) => {
  if (data.kind === "cursor") return mark(data.phase);
  // A screen reader reads the notice out each time that it is set.
  if (notice.textContent !== data.notice) notice.textContent = data.notice;
  if (data.svg !== drawn || data.file !== file) draw(data.svg, data.file);
});
send({ kind: "ready" });
