// The parts of the extension that need no VS Code.

import assert from "node:assert/strict";
import { homedir } from "node:os";
import * as path from "node:path";
import { test } from "node:test";
import { serverLaunch, studioLaunch } from "../out/launch.js";
import { startStudio } from "../out/studio.js";

const folder = path.resolve("project");
const trusted = { command: ".venv/bin/augspec", steps: ["my steps.py"], folder, isTrusted: true };

/** Node stands in for the studio. */
function program(script) {
  return { command: process.execPath, args: ["-e", script], cwd: homedir() };
}

test("a trusted workspace has its own program and steps", () => {
  assert.deepEqual(serverLaunch(trusted, true), {
    command: path.join(folder, ".venv/bin/augspec"),
    args: ["lsp", "--steps=my steps.py", "--beside-schema"],
    cwd: folder,
  });
});

test("nothing of an untrusted workspace is run", () => {
  const untrusted = { ...trusted, isTrusted: false };
  assert.deepEqual(serverLaunch(untrusted, false), { command: "augspec", args: ["lsp"], cwd: homedir() });
  assert.equal(serverLaunch({ ...untrusted, command: process.execPath }, false).command, process.execPath);
});

test("an input cannot become an option", () => {
  const { args } = studioLaunch({ ...trusted, steps: [] }, "a.yaml", "--steps=other.py");
  assert.deepEqual(args, ["studio", "--no-browser", "--", "a.yaml", "--steps=other.py"]);
});

test("the studio's URL is found, and kept out of the log", async () => {
  const url = "http://127.0.0.1:8123/?token=secret";
  const logged = [];
  const script = `console.error("warning"); console.log("first\\nopen ${url} now"); setInterval(() => {}, 1000)`;
  const studio = startStudio(program(script), (text) => logged.push(text));
  const found = await studio.url;
  studio.stop();
  await studio.ended;
  assert.equal(found, url);
  assert.equal(logged.join("").trim(), "warning");
});

test("a studio that does not start is an error", async () => {
  await assert.rejects(startStudio(program("process.exit(1)"), () => {}).url, /status 1/);
  const missing = startStudio({ command: path.join(folder, "missing"), args: [], cwd: homedir() }, () => {});
  await assert.rejects(missing.url, /ENOENT/);
  await missing.ended;
});
