// A client of the JSON API and the terminal socket.
import { request } from "node:http";
import WebSocket from "ws";
import { answerTo } from "./http";
import { SITE } from "./settings";
import { until } from "./wait";

export class Web {
  constructor(
    readonly site = SITE,
    readonly headers = {},
  ) {}

  /** Unlike fetch, this sends any header and follows no redirect. */
  async send(method, path, { body = undefined, headers = {} } = {}) {
    const options = { method, family: 4, headers: { ...this.headers, ...headers } };
    const text = typeof body === "string" ? body : JSON.stringify(body);
    return answerTo(request(this.site + path, options).end(text));
  }

  get(route) {
    return this.send("GET", `/api/v1/${route}`);
  }

  post(route, body = {}) {
    return this.send("POST", `/api/v1/${route}`, { body, headers: { "X-Stepshell": "1" } });
  }

  terminal(query, headers = {}) {
    const address = `${this.site.replace("http", "ws")}/ws/exec?${new URLSearchParams(query)}`;
    const allHeaders = { Origin: new URL(this.site).origin, ...this.headers, ...headers };
    return new Terminal(new WebSocket(address, { family: 4, headers: allHeaders }));
  }
}

export class Terminal {
  chunks = [];
  messages = [];
  received = 0;

  constructor(readonly socket) {
    socket.on("message", (data, isBinary) => {
      if (isBinary) {
        this.chunks.push(data);
        this.received += data.length;
      } else {
        this.messages.push(JSON.parse(data));
      }
    });
    // The close code with the exit message's fields; a refused handshake gives its error instead.
    this.ended = new Promise((resolve) => {
      socket.on("error", (error) => resolve({ handshake: error.message }));
      socket.on("close", (close) =>
        resolve({ close, ...this.messages.find(({ type }) => type === "exit") }),
      );
    });
  }

  get text() {
    return Buffer.concat(this.chunks).toString();
  }

  /** Returns the session's name. */
  async ready() {
    const first = await until("the terminal's first message", () => this.messages[0]);
    if (first.type !== "ready")
      throw new Error(`the terminal did not open: ${JSON.stringify(first)}`);
    return first.session;
  }

  type(text) {
    this.socket.send(Buffer.from(text));
  }

  shows(text) {
    return until(`the terminal to show ${text}`, () => this.text.includes(text), 30);
  }
}

export const web = new Web();
