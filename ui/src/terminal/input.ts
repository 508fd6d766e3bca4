// What the user types, on its way to the socket.
import type { Bytes } from "./protocol";

// Well under the server's limit on one message.
export const MAX_FRAME_BYTES = 32 * 1024;
export const MAX_TYPE_AHEAD_BYTES = 64 * 1024;

/** Cuts input, such as a long paste, into frames that the server takes. */
export function intoFrames(bytes: Bytes): Bytes[] {
  const frames: Bytes[] = [];
  for (let start = 0; start < bytes.length; start += MAX_FRAME_BYTES) {
    frames.push(bytes.subarray(start, start + MAX_FRAME_BYTES));
  }
  return frames;
}

/** Holds what is typed before the first prompt. */
export class TypeAhead {
  private pieces: Bytes[] = [];
  private byteCount = 0;

  /** Keeps a piece whole, unless the limit has been reached already. */
  add(bytes: Bytes): void {
    if (this.byteCount >= MAX_TYPE_AHEAD_BYTES) return;
    this.pieces.push(bytes);
    this.byteCount += bytes.length;
  }

  takeAll(): Bytes[] {
    const pieces = this.pieces;
    this.pieces = [];
    this.byteCount = 0;
    return pieces;
  }
}
