import { setTimeout } from "node:timers/promises";

/** Returns the first truthy thing that `look` gives. An error counts as not yet, and is shown if time runs out. */
export async function until(what, look, seconds = 90) {
  const deadline = Date.now() + seconds * 1000;
  for (;;) {
    let cause: unknown;
    try {
      const found = await look();
      if (found) return found;
    } catch (error) {
      cause = error;
    }
    if (Date.now() > deadline) throw new Error(`waited ${seconds} s for ${what}`, { cause });
    await setTimeout(150);
  }
}

/** Does `work` for each number below `count`, `width` at a time. */
export async function inLanes(count, width, work) {
  const results = [];
  let next = 0;
  async function lane() {
    while (next < count) {
      const index = next++;
      results[index] = await work(index);
    }
  }
  await Promise.all(Array.from({ length: width }, lane));
  return results;
}
