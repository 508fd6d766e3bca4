import type { VNode } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";

const REMEMBERED = "stepshell.theme";

export function ThemePicker(): VNode {
  const [scheme, setScheme] = useState(localStorage.getItem(REMEMBERED) ?? "");
  useLayoutEffect(() => {
    document.documentElement.style.colorScheme = scheme;
    localStorage.setItem(REMEMBERED, scheme);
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
