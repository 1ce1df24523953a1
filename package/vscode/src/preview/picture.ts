// What the preview shows, and what passes between the editor and its page.

export interface Phase {
  name: string;
  start: { line: number; character: number };
  lastLine: number;
}

export interface Graph {
  svg: string;
  phases: Phase[];
  /** Those that stop a run. */
  errors: number;
}

export interface Picture {
  svg: string;
  /** Empty when the picture is whole and up to date. */
  notice: string;
}

export type ToPage = ({ kind: "picture"; file: string } & Picture) | { kind: "cursor"; phase?: string };
export type FromPage = { kind: "ready" } | { kind: "jump"; phase: string };

/** One document's pictures over time. */
export class Album {
  private lastGood = "";
  /** As last reported, even while an older picture is shown. */
  phases: Phase[] = [];

  next(graph: Graph | Error | null): Picture {
    if (graph === null) return this.keep("There is no process in this file.", "");
    if (graph instanceof Error) return this.keep(`Nothing new can be drawn: ${graph.message.replace(/\.?$/, ".")}`, "");
    this.phases = graph.phases;
    if (graph.errors > 0)
      return this.keep(`The text has ${graph.errors} ${graph.errors === 1 ? "error" : "errors"}.`, graph.svg);
    this.lastGood = graph.svg;
    return { svg: graph.svg, notice: "" };
  }

  phaseAt(line: number): string | undefined {
    return this.phases.find(({ start, lastLine }) => start.line <= line && line <= lastLine)?.name;
  }

  private keep(why: string, partial: string): Picture {
    if (this.lastGood) return { svg: this.lastGood, notice: `${why} This is the last good picture.` };
    return { svg: partial, notice: partial ? `${why} The picture may lack something.` : why };
  }
}
