// A TCP proxy on loopback that does what real networks do.
import { once } from "node:events";
import { connect, createServer } from "node:net";

/** Each new connection goes to `proxy.target`. `bytesPerSecond` slows what comes back. */
export async function startProxy(
  onTestFinished,
  target,
  { port = 0, idleMs = 0, bytesPerSecond = 0 } = {},
) {
  const pairs = new Set();
  const proxy = {
    target,
    isRefusing: false,
    /** Breaks every connection, as a restarted load balancer does. */
    cut() {
      for (const pair of pairs) for (const socket of pair) socket.destroy();
    },
    /** Lets every connection fall silent with no word to either end, as a sleeping laptop does. */
    blackHole() {
      for (const pair of pairs) pair.isDead = true;
    },
  };
  const server = createServer({ noDelay: true }, (near) => {
    if (proxy.isRefusing) return near.destroy();
    const far = connect({ port: proxy.target, host: "127.0.0.1", noDelay: true });
    const pair = [near, far];
    pairs.add(pair);
    for (const [from, to] of [pair, [far, near]]) {
      from.on("error", () => to.destroy()).on("close", () => pair.isDead || to.end());
      from.setTimeout(idleMs, () => [from.destroy(), to.destroy()]);
      from.on("data", (chunk) => {
        if (pair.isDead) return;
        from.pause();
        const next = () => to.write(chunk, () => from.resume());
        if (from === far && bytesPerSecond)
          setTimeout(next, (1000 * chunk.length) / bytesPerSecond);
        else next();
      });
    }
  });
  onTestFinished(() => [server.close(), proxy.cut()]);
  await once(server.listen(port, "127.0.0.1"), "listening");
  return Object.assign(proxy, { port: server.address().port });
}
