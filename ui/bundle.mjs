// Bundles the page into ./dist: `node bundle.mjs CRATE_FOLDER`.
// build.rs runs it in cargo's output folder, where it has installed the packages.
import { cpSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import { gzipSync } from "node:zlib";
import { build } from "esbuild";

const HTML_PAGES = ["index.html", "message.html"];

/**
 * Copies the sources beside our own node_modules, so that they cannot pick up another one.
 * @param {string} crateFolder
 * @returns {void}
 */
function copySources(crateFolder) {
  rmSync("src", { recursive: true, force: true });
  cpSync(join(crateFolder, "src"), "src", { recursive: true });
}

/**
 * Builds the scripts, the styles and the icon, each with a hash of its content in its name.
 * @returns {Promise<string[]>} their paths
 */
async function buildAssets() {
  rmSync("dist", { recursive: true, force: true });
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
  return Object.keys(metafile.outputs);
}

/**
 * Writes a gzipped copy beside an asset, so that the server need not compress it.
 * @param {string} asset
 * @returns {void}
 */
function writeGzipped(asset) {
  writeFileSync(`${asset}.gz`, gzipSync(readFileSync(asset), { level: 9 }));
}

/**
 * Writes an HTML page in which a link such as `assets/main.js` names the asset with its hash.
 * @param {string} name
 * @param {string[]} assets
 * @returns {void}
 */
function writePage(name, assets) {
  let page = readFileSync(`src/${name}`, "utf8");
  for (const asset of assets) {
    const hashedAddress = relative("dist", asset);
    const plainAddress = hashedAddress.replace(/-\w+(?<extension>\.\w+)$/, "$<extension>");
    page = page.replace(plainAddress, hashedAddress);
  }
  writeFileSync(`dist/${name}`, page);
}

copySources(process.argv[2]);
const assets = await buildAssets();
for (const asset of assets) writeGzipped(asset);
for (const name of HTML_PAGES) writePage(name, assets);
