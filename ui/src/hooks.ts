import { useEffect, useRef, useState } from "preact/hooks";
import { type ApiError, get, type Lacking, route } from "./api";

export const RETRY_MS = 2000;
// A large answer is asked for less often, so that the page and the server mostly rest.
const REST_PER_LOAD = 3;

export interface Loaded<T> {
  data?: T;
  error?: ApiError;
}

interface Refresh<T> {
  /** Milliseconds until the next load; none for no more. */
  after?(data: T): number | undefined;
  /** The same, for what is not there and may come back. */
  afterNotFound?: number;
  /** An event stream that tells of changes. */
  events?: string;
}

/** Loads an address, and keeps it fresh while the tab is visible. The last good answer outlasts a passing fault. */
export function useRoute<T>(address: string | undefined, refresh: Refresh<T> = {}): Loaded<T> {
  const [state, setState] = useState<Loaded<T> & { address?: string }>({});
  const latest = useRef(refresh);
  latest.current = refresh;
  useEffect(() => {
    if (!address) return;
    let [isCurrent, isLoading, isStale, restUntil] = [true, false, false, 0];
    let timer: number | undefined;
    let events: EventSource | undefined;
    const loadIn = (delay: number): void => {
      window.clearTimeout(timer);
      timer = window.setTimeout(changed, Math.max(delay, restUntil - performance.now()));
    };
    function changed(): void {
      isStale = true;
      if (isLoading || document.hidden) return;
      if (performance.now() < restUntil) loadIn(0);
      else void load(address as string);
    }
    async function load(address: string): Promise<void> {
      [isLoading, isStale] = [true, false];
      const started = performance.now();
      const { data, error }: Loaded<T> = await get<T>(address).then(
        (data) => ({ data }),
        (error) => ({ error }),
      );
      if (!isCurrent) return;
      const isPassing = error?.isPassing;
      const keepsOld = isPassing || error?.code === 401;
      setState((old) => ({
        address,
        error,
        data: keepsOld && old.address === address ? old.data : data,
      }));
      isLoading = false;
      restUntil =
        performance.now() + Math.min(REST_PER_LOAD * (performance.now() - started), 10_000);
      const next = isStale
        ? 0
        : isPassing
          ? RETRY_MS
          : data
            ? latest.current.after?.(data)
            : error?.code === 404
              ? latest.current.afterNotFound
              : undefined;
      if (next !== undefined) loadIn(next);
    }
    // A browser has few connections for each site, so a hidden tab gives its stream up.
    function watch(): void {
      events?.close();
      if (document.hidden) return;
      if (refresh.events)
        events = Object.assign(new EventSource(refresh.events), { onmessage: changed });
      if (isStale) changed();
    }
    void load(address);
    watch();
    document.addEventListener("visibilitychange", watch);
    return () => {
      isCurrent = false;
      window.clearTimeout(timer);
      events?.close();
      document.removeEventListener("visibilitychange", watch);
    };
  }, [address]);
  return address && state.address === address ? state : {};
}

/** Until the answer is there, nothing is taken to be lacking: the API server has the last word anyway. */
export function useLacking(namespace: string): Partial<Lacking> {
  return useRoute<Lacking>(route(namespace, "access")).data ?? {};
}

interface Action {
  isBusy: boolean;
  isDone: boolean;
  error?: ApiError;
  run(work: () => Promise<unknown>): void;
}

/** Tracks one thing that the user set off. */
export function useAction(): Action {
  const [state, setState] = useState<Omit<Action, "run">>({ isBusy: false, isDone: false });
  const run = (work: () => Promise<unknown>): void => {
    setState({ isBusy: true, isDone: false });
    work().then(
      () => setState({ isBusy: false, isDone: true }),
      (error: ApiError) => setState({ isBusy: false, isDone: false, error }),
    );
  };
  return { ...state, run };
}

export function useNow(): number {
  const [now, setNow] = useState(Date.now());
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), 1000);
    return () => clearInterval(timer);
  }, []);
  return now;
}
