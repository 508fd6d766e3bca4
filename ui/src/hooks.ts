import { useEffect, useState } from "preact/hooks";
import { type ApiError, get } from "./api";

const REFRESH_MS = 1500;

export interface Loaded<T> {
  data?: T;
  error?: ApiError;
}

/** Loads a route, and loads it again for as long as `isChanging` says so and the tab is visible. */
export function useRoute<T>(route: string, isChanging: (data: T) => boolean = () => false): Loaded<T> {
  const [state, setState] = useState<Loaded<T> & { route?: string }>({});
  useEffect(() => {
    let timer: number | undefined;
    let isCurrent = true;
    const refreshSoon = (): void => {
      timer = window.setTimeout(document.hidden ? refreshSoon : load, REFRESH_MS);
    };
    async function load(): Promise<void> {
      try {
        const data = await get<T>(route);
        if (!isCurrent) return;
        setState({ route, data });
        if (isChanging(data)) refreshSoon();
      } catch (caught) {
        if (!isCurrent) return;
        const error = caught as ApiError;
        setState((old) => ({ route, data: old.route === route ? old.data : undefined, error }));
        if (error.code === 0 || error.code >= 500) refreshSoon();
      }
    }
    void load();
    return () => {
      isCurrent = false;
      window.clearTimeout(timer);
    };
  }, [route]);
  return state.route === route ? state : {};
}

export interface Action {
  isBusy: boolean;
  error?: string;
  run(work: () => Promise<unknown>): void;
}

/** Tracks one thing that the user set off. */
export function useAction(): Action {
  const [state, setState] = useState<Omit<Action, "run">>({ isBusy: false });
  const run = (work: () => Promise<unknown>): void => {
    setState({ isBusy: true });
    work().then(
      () => setState({ isBusy: false }),
      (error: Error) => setState({ isBusy: false, error: error.message }),
    );
  };
  return { ...state, run };
}
