// Collecting the figures, and printing them.
import { mkdirSync, writeFileSync } from "node:fs";
import { cpus, totalmem } from "node:os";
import { CHECKOUT } from "../tests/support/settings";

const figures = [];

export function quantile(samples, share = 0.5) {
  return [...samples].sort((a, b) => a - b)[
    Math.min(samples.length - 1, Math.floor(share * samples.length))
  ];
}

export async function timed(work) {
  const started = performance.now();
  await work();
  return performance.now() - started;
}

/** Lets the contenders take turns, so that a drift of the machine falls on all alike. Returns each one's samples. */
export async function inTurns(rounds, contenders, measure) {
  const samples = Object.fromEntries(Object.keys(contenders).map((name) => [name, []]));
  for (let round = 0; round < rounds; round++) {
    for (const [name, contender] of Object.entries(contenders))
      samples[name].push(await measure(contender, round));
  }
  return samples;
}

export function quantiles(samples, share = 0.5) {
  return Object.fromEntries(
    Object.entries(samples).map(([name, values]) => [name, quantile(values.flat(), share)]),
  );
}

/** A target is `["≤" or "≥", number]`, or with a peer's name after it, that many times the peer's figure. */
export function record(measure, unit, { ours, ...peers }, ...wanted) {
  const targets = wanted.map(([sign, bound, peer]) => {
    const value = peer ? ours / peers[peer] : ours;
    return { sign, bound, peer, value, isMet: sign === "≤" ? value <= bound : value >= bound };
  });
  figures.push({ measure, unit, ours, peers, targets });
}

export function publish() {
  const short = (value) => `${Number(value.toPrecision(3))}`;
  const verdict = ({ sign, bound, peer, value, isMet }) =>
    `${sign} ${bound}${peer ? ` × ${peer}: ${short(value)},` : ":"} ${isMet ? "met" : "MISSED"}`;
  const rows = figures.map(({ measure, unit, ours, peers, targets }) => [
    measure,
    `${short(ours)} ${unit}`,
    Object.entries(peers)
      .map(([name, value]) => `${name} ${short(value)}`)
      .join("; "),
    targets.map(verdict).join("; "),
  ]);
  const table = [["Measure", "stepshell", "Beside it", "Target"], Array(4).fill("---"), ...rows];
  console.log(table.map((cells) => `| ${cells.join(" | ")} |`).join("\n"));
  const machine = {
    processor: cpus()[0].model,
    cores: cpus().length,
    gibibytes: Math.round(totalmem() / 2 ** 30),
  };
  mkdirSync(`${CHECKOUT}/target`, { recursive: true });
  writeFileSync(
    `${CHECKOUT}/target/bench.json`,
    JSON.stringify({ time: new Date(), machine, figures }, null, 2),
  );
}
