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
