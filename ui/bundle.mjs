// Bundles the page whose sources are in the folder given, into ./dist. Run by build.rs.
import { cpSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import { gzipSync } from "node:zlib";
import { build } from "esbuild";

for (const folder of ["src", "dist"]) rmSync(folder, { recursive: true, force: true });
// Beside our own node_modules, the sources cannot pick up another one.
cpSync(join(process.argv[2], "src"), "src", { recursive: true });

const { metafile } = await build({
  entryPoints: ["src/main.tsx", "src/icon.svg"],
  outdir: "dist/assets",
  entryNames: "[name]-[hash]",
  loader: { ".svg": "copy" },
  bundle: true,
  splitting: true,
  minify: true,
  metafile: true,
  format: "esm",
  target: "es2022",
  jsx: "automatic",
  jsxImportSource: "preact",
});

const files = Object.keys(metafile.outputs);
for (const file of files) writeFileSync(`${file}.gz`, gzipSync(readFileSync(file), { level: 9 }));
for (const name of ["index.html", "message.html"]) {
  let page = readFileSync(`src/${name}`, "utf8");
  for (const address of files.map((file) => relative("dist", file))) {
    page = page.replace(address.replace(/-\w+(\.\w+)$/, "$1"), address);
  }
  writeFileSync(`dist/${name}`, page);
}
