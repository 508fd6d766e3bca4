// A relay on loopback between one of our processes and the real API server, which tells a test of each write.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import { kubeconfigOf } from "./server";

/** Returns its URL. Where `interrupts` says true, the call goes no further. */
export async function startRelay(onTestFinished, account, interrupts) {
  const { clusters, users } = JSON.parse(readFileSync(await kubeconfigOf(account), "utf8"));
  const { server, "certificate-authority-data": authority } = clusters[0].cluster;
  const forward = ({ method, url, rawHeaders }) =>
    https.request(server + url, {
      method,
      ca: atob(authority),
      servername: "",
      headers: [...rawHeaders, "Authorization", `Bearer ${users[0].user.token}`],
    });
  const isStopped = (moment, { method, url }, body = "") =>
    interrupts({ moment, method, path: url.split("?")[0], body: body.toString() });

  const relay = http.createServer(async (request, response) => {
    const body = Buffer.concat(await request.toArray().catch(() => []));
    const isWrite = request.method !== "GET";
    if (isWrite && isStopped("before", request, body)) return response.destroy();
    const outgoing = forward(request).on("error", () => response.destroy());
    response.on("close", () => outgoing.destroy());
    outgoing.end(body).on("response", (answer) => {
      if (isWrite && isStopped("after", request, body)) return response.destroy();
      response.writeHead(answer.statusCode, answer.headers).flushHeaders();
      answer.on("error", () => response.destroy()).pipe(response);
    });
  });
  relay.on("upgrade", (request, socket) => {
    socket.on("error", () => {});
    if (isStopped("before", request, request.url)) return socket.destroy();
    const outgoing = forward(request).on("error", () => socket.destroy());
    outgoing.end().on("upgrade", (answer, upstream, head) => {
      upstream.on("error", () => socket.destroy());
      const headers = Object.entries(answer.headers).map(
        ([name, value]) => `${name}: ${value}\r\n`,
      );
      socket.write(`HTTP/1.1 101 Switching Protocols\r\n${headers.join("")}\r\n`);
      // The command has run once its status comes back.
      function pass(chunk) {
        const hasRun = chunk.includes('"status"');
        if (hasRun && isStopped("after", request, request.url)) socket.destroy();
        else socket.write(chunk);
      }
      pass(head);
      socket
        .pipe(upstream)
        .on("data", pass)
        .on("end", () => socket.end());
    });
  });
  onTestFinished(() => relay.close().closeAllConnections());
  await once(relay.listen(0, "127.0.0.1"), "listening");
  return `http://127.0.0.1:${relay.address().port}`;
}
