// Prints the licences of the crates and npm packages that are built into the binaries, each text once.
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";

const cargo = (...args) =>
  execFileSync("cargo", [...args, "--locked"], { encoding: "utf8", maxBuffer: 64 << 20 });
const json = (file) => JSON.parse(readFileSync(file, "utf8"));

const linked = cargo(
  "tree",
  "--workspace",
  "--edges",
  "normal,no-proc-macro",
  "--prefix",
  "none",
).split("\n");
const crates = JSON.parse(cargo("metadata", "--format-version", "1"))
  .packages.filter(({ source, name, version }) => source && linked.includes(`${name} v${version}`))
  .map((crate) => ({ ...crate, folder: dirname(crate.manifest_path) }));
const bundled = Object.keys(json("ui/package.json").dependencies)
  .filter((name) => name !== "esbuild")
  .map((name) => join("ui/node_modules", name))
  .map((folder) => ({ ...json(join(folder, "package.json")), folder }));

const users = new Map();
for (const { name, version, license, folder } of [...crates, ...bundled]) {
  const files = readdirSync(folder, { withFileTypes: true }).filter(
    (file) => file.isFile() && /^(licen[cs]e|notice|copying)/i.test(file.name),
  );
  const texts = files.map((file) => readFileSync(join(folder, file.name), "utf8").trim());
  for (const text of texts.length > 0 ? texts : [`Under the licence ${license}.`]) {
    users.set(text, [...(users.get(text) ?? []), `${name} ${version}`]);
  }
}
for (const [text, names] of users)
  console.log(`${"=".repeat(80)}\n${names.join(", ")}\n\n${text}\n`);
