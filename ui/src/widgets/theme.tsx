import type { VNode } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";

const THEME_STORAGE_KEY = "stepshell.theme";

export function ThemePicker(): VNode {
  const [scheme, setScheme] = useState(localStorage.getItem(THEME_STORAGE_KEY) ?? "");
  useLayoutEffect(() => {
    document.documentElement.style.colorScheme = scheme;
    localStorage.setItem(THEME_STORAGE_KEY, scheme);
  }, [scheme]);
  return (
    <select
      class="plain"
      aria-label="Theme"
      value={scheme}
      onChange={(event) => setScheme(event.currentTarget.value)}
    >
      <option value="">Auto theme</option>
      <option value="light">Light</option>
      <option value="dark">Dark</option>
    </select>
  );
}
