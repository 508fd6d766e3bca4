// What the page's client puts into a request, and what it makes of a failure.
import { LOGIN_ENDED } from "../src/api/error";

const fetch = vi.fn();
const dispatchEvent = vi.fn();
vi.stubGlobal("fetch", fetch);
vi.stubGlobal("dispatchEvent", dispatchEvent);
vi.stubGlobal("document", { baseURI: "https://example.test/prefix/" });
// The client reads the page's base when it is loaded.
const { releasePause, upload } = await import("../src/api/actions");
const { logQuery, meQuery, watchedWorkflowQuery } = await import("../src/api/queries");

const API = "https://example.test/prefix/api/v1";
const POD = { namespace: "team", name: "web" };

beforeEach(() => {
  vi.resetAllMocks();
  fetch.mockResolvedValue(Response.json({}));
});

function lastRequest() {
  return fetch.mock.lastCall[0];
}

test("an address is under the site's prefix, and a name cannot change its shape", async () => {
  await logQuery({ namespace: "a/b", name: "c?d" }, "e&f").load();
  expect(lastRequest().url).toBe(`${API}/namespaces/a%2Fb/pods/c%3Fd/log?container=e%26f&own=true`);
  const { changes } = watchedWorkflowQuery("a/b", "w");
  expect(changes).toBe(`${API}/namespaces/a%2Fb/workflows/w/watch`);
});

test("a change is JSON, with the header that the server demands", async () => {
  await releasePause(POD, { container: "main", stage: "After", exitCode: 1 });
  expect(lastRequest().headers.get("X-Stepshell")).toBe("1");
  expect(lastRequest().headers.get("Content-Type")).toBe("application/json");
  expect(await lastRequest().json()).toEqual({ container: "main", stage: "after" });
});

test("an upload is the file's own bytes", async () => {
  await upload({ pod: POD, container: "main", path: "/tmp" }, new File(["hello"], "a.txt"));
  expect(new URL(lastRequest().url).search).toBe("?container=main&path=%2Ftmp&name=a.txt");
  expect(lastRequest().headers.get("X-Stepshell")).toBe("1");
  expect(lastRequest().headers.get("Content-Type")).toBe("application/octet-stream");
  expect(await lastRequest().text()).toBe("hello");
});

test.for([
  { status: 403, body: '{"error":"forbidden"}', code: 403, text: "forbidden", isTransient: false },
  { status: 502, body: "<html>", code: 502, text: "in front of stepshell", isTransient: true },
  { status: 200, body: "<html>", code: 0, text: "did not come from stepshell", isTransient: true },
  { status: 200, body: "", code: 0, text: "cut short", isTransient: true },
])("status $status with $body says $text", async ({ status, body, code, text, isTransient }) => {
  fetch.mockResolvedValue(new Response(body, { status }));
  const expected = { code, isTransient, message: expect.stringContaining(text) };
  await expect(meQuery().load()).rejects.toMatchObject(expected);
  expect(dispatchEvent).not.toHaveBeenCalled();
});

test("a server that cannot be reached is a transient error", async () => {
  fetch.mockRejectedValue(new TypeError("failed to fetch"));
  const expected = { isTransient: true, message: expect.stringContaining("Cannot reach") };
  await expect(meQuery().load()).rejects.toMatchObject(expected);
});

test("a 401 announces that the login has ended", async () => {
  fetch.mockResolvedValue(Response.json({ error: "log in" }, { status: 401 }));
  await expect(meQuery().load()).rejects.toMatchObject({ code: 401 });
  expect(dispatchEvent.mock.lastCall[0].type).toBe(LOGIN_ENDED);
});
