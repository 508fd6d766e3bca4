// Which keys belong to the page, and not to the shell. Pasting is left to the browser.

/** `leave` moves the focus out: Tab belongs to the shell, so the keyboard needs another way. */
export type Shortcut = "copy" | "find" | "leave";

type KeyPress = Pick<KeyboardEvent, "type" | "key" | "altKey" | "ctrlKey" | "metaKey" | "shiftKey">;

export function shortcutOf(press: KeyPress, hasSelection: boolean): Shortcut | undefined {
  if (press.type !== "keydown" || press.altKey) return undefined;
  // Cmd on a Mac, and Ctrl+Shift elsewhere.
  const isChord = press.metaKey || (press.ctrlKey && press.shiftKey);
  const key = press.key.toLowerCase();
  if (key === "c" && isChord) return "copy";
  if (key === "c" && press.ctrlKey && hasSelection) return "copy";
  if (key === "f" && isChord) return "find";
  // Cmd+L without Shift is the browser's.
  if (key === "l" && isChord && press.shiftKey) return "leave";
  return undefined;
}
