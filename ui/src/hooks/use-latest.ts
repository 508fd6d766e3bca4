import { useRef } from "preact/hooks";

/** Gives the value of the newest render to something that outlives the render that made it. */
export function useLatest<Value>(value: Value): { readonly current: Value } {
  const latest = useRef(value);
  latest.current = value;
  return latest;
}
