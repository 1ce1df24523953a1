import { build } from "esbuild";
import { copyFile, readFile, readdir, rm, writeFile } from "node:fs/promises";

await rm("dist", { recursive: true, force: true });
const shared = { bundle: true, minify: true, outdir: "dist" };
const { metafile } = await build({
  ...shared,
  entryPoints: ["src/extension.ts"],
  platform: "node",
  target: "node20",
  external: ["vscode"],
  metafile: true,
});
await build({ ...shared, entryPoints: ["src/preview/view.ts", "src/preview/view.css"] });

for (const grammar of ["document", "case", "markdown"]) {
  await copyFile(`../../grammar/${grammar}.tmLanguage.json`, `dist/${grammar}.tmLanguage.json`);
}
await copyFile("../../LICENSE", "LICENSE");

// The licences of what is bundled ask to go with it.
const bundled = new Set(Object.keys(metafile.inputs).flatMap((path) => path.match(/^.*node_modules\/[^/]+/) ?? []));
const notices = [...bundled].sort().map(async (folder) => {
  const licence = (await readdir(folder)).find((name) => /^licen[cs]e/i.test(name));
  return `${folder.split("/").at(-1)}\n\n${await readFile(`${folder}/${licence}`, "utf8")}`;
});
await writeFile("dist/NOTICES.txt", (await Promise.all(notices)).join("\n\n"));
