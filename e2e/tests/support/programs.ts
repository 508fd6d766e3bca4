// Running the programs that users run.
import { execFile } from "node:child_process";
import { KUBECONFIG } from "./settings";

export function run(program, args, { input = "", env = {} } = {}) {
  return new Promise((resolve) => {
    const options = {
      env: { ...process.env, KUBECONFIG, ...env },
      timeout: 170_000,
      maxBuffer: 64 << 20,
    };
    const child = execFile(program, args, options, (error, stdout, stderr) =>
      resolve({ code: error ? (error.code ?? error.signal) : 0, stdout, stderr }),
    );
    // A program that refuses its flags exits before it reads.
    child.stdin.on("error", () => {});
    child.stdin.end(typeof input === "string" ? input : JSON.stringify(input));
  });
}

export function kubectl(args, input = "") {
  return run("kubectl", args, { input });
}

/** The output of a program that has to succeed. */
export async function output(running) {
  const { code, stdout, stderr } = await running;
  if (code !== 0) throw new Error(`exit ${code}: ${stderr}`);
  return stdout.trim();
}
