// A TCP proxy on loopback that does what real networks do.
import { once } from "node:events";
import { connect, createServer } from "node:net";

/** Each new connection goes to `proxy.target`. `bytesPerSecond` slows what comes back. */
export async function startProxy(
  onTestFinished,
  target,
  { port = 0, idleMs = 0, bytesPerSecond = 0 } = {},
) {
  const links = new Set();
  const proxy = {
    target,
    isRefusing: false,
    /** Breaks every connection, as a restarted load balancer does. */
    cut() {
      for (const link of links) destroy(link);
    },
    /** Lets every connection fall silent with no word to either end, as a sleeping laptop does. */
    blackHole() {
      for (const link of links) link.isSilent = true;
    },
  };
  const server = createServer({ noDelay: true }, (near) => {
    if (proxy.isRefusing) {
      near.destroy();
      return;
    }
    const far = connect({ port: proxy.target, host: "127.0.0.1", noDelay: true });
    const link = { near, far, isSilent: false };
    links.add(link);
    forward(link, { from: near, to: far, idleMs });
    forward(link, { from: far, to: near, idleMs, bytesPerSecond });
  });
  onTestFinished(() => {
    server.close();
    proxy.cut();
  });
  await once(server.listen(port, "127.0.0.1"), "listening");
  return Object.assign(proxy, { port: server.address().port });
}

function destroy(link) {
  link.near.destroy();
  link.far.destroy();
}

/** Carries one direction of a link, a chunk at a time. */
function forward(link, { from, to, idleMs, bytesPerSecond = 0 }) {
  from.on("error", () => to.destroy());
  from.on("close", () => {
    if (!link.isSilent) to.end();
  });
  from.setTimeout(idleMs, () => destroy(link));
  from.on("data", (chunk) => {
    if (link.isSilent) return;
    from.pause();
    const pass = () => to.write(chunk, () => from.resume());
    if (bytesPerSecond) setTimeout(pass, (1000 * chunk.length) / bytesPerSecond);
    else pass();
  });
}
