// How the cost of a rewrite grows, and what the costliest does to a terminal.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, inject } from "vitest";
import { costlyTemplate } from "../tests/support/costly";
import { run } from "../tests/support/programs";
import { BINARY } from "../tests/support/settings";
import { shellTemplate, test, workflowOf } from "../tests/support/space";
import { atMost, inTurns, quantile, quantiles, record } from "./figures";
import { startEchoing, startPeers, timeKey } from "./peers";

const ROUNDS = 5;
const SMALL = 200;
const KEYS_PER_ROUND = 1000;

const numbers = (count) => Array.from({ length: count }, (_, index) => index);

function leaf(index, keys = undefined) {
  if (!keys) return shellTemplate(`s${index}`, "true");
  const holding = (key) => ({ artifacts: [{ name: "a", path: "/tmp/a", s3: { key } }] });
  return shellTemplate(`s${index}`, "true", {
    inputs: holding(keys.read),
    outputs: holding(keys.written),
  });
}

const handedOn = (index) => ({ read: `out/${index - 1}`, written: `out/${index}` });
const shared = () => ({ read: "state", written: "state" });

/** A DAG in which each step depends on the one before. */
function chain(count, keysOf = undefined) {
  const tasks = numbers(count).map((index) => ({
    name: `s${index}`,
    template: `s${index}`,
    dependencies: index > 0 ? [`s${index - 1}`] : [],
  }));
  const leaves = numbers(count).map((index) => leaf(index, keysOf?.(index)));
  return [{ name: "main", dag: { tasks } }, ...leaves];
}

/** Each level runs a step with a key, and then the next level. */
function nest(depth) {
  return numbers(depth).flatMap((index) => {
    const steps = [[{ name: "own", template: `s${index}` }]];
    if (index + 1 < depth) steps.push([{ name: "next", template: `l${index + 1}` }]);
    return [{ name: `l${index}`, steps }, leaf(index, handedOn(index))];
  });
}

const SHAPES = {
  templates: (count) => chain(count),
  keys: (count) => chain(count, handedOn),
  "steps on one key": (count) => chain(count, shared),
  depth: nest,
};

/** The median time and peak memory of a dry run. */
async function costOf(templates) {
  const file = join(inject("scratch"), "rewrite.json");
  writeFileSync(file, JSON.stringify(workflowOf("w", templates)));
  const seconds = [];
  const mebibytes = [];
  for (let round = 0; round < ROUNDS; round++) {
    const started = performance.now();
    const { code, stderr } = await run("time", ["-f%M", BINARY, "rerun", "--dry-run", "-f", file]);
    seconds.push((performance.now() - started) / 1000);
    expect(code, stderr).toBe(0);
    mebibytes.push(Number(stderr.trim().split("\n").at(-1)) / 1024);
  }
  return { seconds: quantile(seconds), mebibytes: quantile(mebibytes) };
}

async function measureGrowth() {
  for (const [what, shape] of Object.entries(SHAPES)) {
    const small = await costOf(shape(SMALL));
    const large = await costOf(shape(10 * SMALL));
    const measure = `Rewrite with ten times the ${what}`;
    const beside = `at ${SMALL}`;
    const target = atMost(15, beside);
    record(`${measure}, time`, "s", { ours: large.seconds, [beside]: small.seconds }, target);
    record(
      `${measure}, memory`,
      "MiB",
      { ours: large.mebibytes, [beside]: small.mebibytes },
      target,
    );
  }
  const { seconds } = await costOf(chain(2000, handedOn));
  record("Rewrite of 2000 templates", "s", { ours: seconds }, atMost(1));
}

async function timeKeys(shell) {
  const samples = [];
  for (const count of numbers(KEYS_PER_ROUND)) samples.push(await timeKey(shell, count));
  return samples;
}

/** Asks for the costliest preview again and again, for as long as `work` takes. */
async function duringPreviews(web, space, work) {
  let isDone = false;
  async function preview() {
    while (!isDone) {
      const spec = { workflowTemplateRef: { name: "costly" } };
      const { body } = await web.post(`namespaces/${space.name}/preview`, spec);
      expect(body.error).toContain("steps of work");
    }
  }
  // With a second one waiting, there is no gap between them.
  const previews = Promise.all([preview(), preview()]);
  const [result] = await Promise.all([work().finally(() => (isDone = true)), previews]);
  return result;
}

async function measureEcho(space, onTestFinished) {
  await space.create(costlyTemplate("costly"));
  const { ours } = await startPeers(onTestFinished, space);
  const shell = await startEchoing(ours);
  const circumstances = {
    ours: () => duringPreviews(ours.web, space, () => timeKeys(shell)),
    "no preview": () => timeKeys(shell),
  };
  const samples = await inTurns(ROUNDS, circumstances, (measure) => measure());
  const measure = "Keystroke echo during the worst preview";
  record(`${measure}, p50`, "ms", quantiles(samples), atMost(1.3, "no preview"));
  record(`${measure}, p99`, "ms", quantiles(samples, 0.99));
  await shell.close();
}

test("rewrite", async ({ space, onTestFinished }) => {
  await measureGrowth();
  await measureEcho(space, onTestFinished);
});
