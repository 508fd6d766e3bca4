import { useEffect, useState } from "preact/hooks";

const TICK_MS = 1000;

/** Gives the time in milliseconds, and renders again as it passes. */
export function useNow(): number {
  const [now, setNow] = useState(Date.now());
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), TICK_MS);
    return () => clearInterval(timer);
  }, []);
  return now;
}
