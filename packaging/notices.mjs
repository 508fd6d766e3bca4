// Prints the licences of the crates and npm packages that are built into the binaries, each text once.
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";

const LICENCE_FILE = /^(licen[cs]e|notice|copying)/i;
const MAX_CARGO_OUTPUT = 64 << 20;

function cargo(...args) {
  const options = { encoding: "utf8", maxBuffer: MAX_CARGO_OUTPUT };
  return execFileSync("cargo", [...args, "--locked"], options);
}

function readManifest(folder) {
  return JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
}

/** Other people's crates that are linked in. Build tools and macros are not. */
function linkedCrates() {
  const tree = cargo("tree", "--workspace", "--edges=normal,no-proc-macro", "--prefix=none");
  const linked = new Set(tree.split("\n"));
  const { packages } = JSON.parse(cargo("metadata", "--format-version=1"));
  return packages
    .filter(({ source, name, version }) => source && linked.has(`${name} v${version}`))
    .map((crate) => ({ ...crate, folder: dirname(crate.manifest_path) }));
}

/** The page's npm packages. esbuild only bundles them. */
function bundledPackages() {
  return Object.keys(readManifest("ui").dependencies)
    .filter((name) => name !== "esbuild")
    .map((name) => join("ui/node_modules", name))
    .map((folder) => ({ ...readManifest(folder), folder }));
}

function licenceTexts({ folder, license }) {
  const entries = readdirSync(folder, { withFileTypes: true });
  const files = entries.filter((entry) => entry.isFile() && LICENCE_FILE.test(entry.name));
  if (files.length === 0) return [`Under the licence ${license}.`];
  return files.map((file) => readFileSync(join(folder, file.name), "utf8").trim());
}

const namesByText = new Map();
for (const dependency of [...linkedCrates(), ...bundledPackages()]) {
  for (const text of licenceTexts(dependency)) {
    if (!namesByText.has(text)) namesByText.set(text, []);
    namesByText.get(text).push(`${dependency.name} ${dependency.version}`);
  }
}
for (const [text, names] of namesByText) {
  console.log(`${"=".repeat(80)}\n${names.join(", ")}\n\n${text}\n`);
}
