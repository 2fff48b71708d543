// One running `augspec studio`.

import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import type { Launch } from "./launch";

export interface Studio {
  /** It fails if the program ends without serving. */
  url: Promise<string>;
  ended: Promise<void>;
  stop(): void;
}

const LOOPBACK_URL = /http:\/\/127\.0\.0\.1:\d+\/\S*/;

export function startStudio({ command, args, cwd }: Launch, log: (text: string) => void): Studio {
  const child = spawn(command, args, { cwd, stdio: ["ignore", "pipe", "pipe"] });
  child.stderr.setEncoding("utf8").on("data", log);
  const url = new Promise<string>((resolve, reject) => {
    // The URL holds the token, so standard output is not logged.
    createInterface({ input: child.stdout }).on("line", (line) => {
      const found = LOOPBACK_URL.exec(line);
      if (found) {
        resolve(found[0]);
      }
    });
    child.on("error", reject);
    child.on("close", (status) => reject(new Error(`the studio ended with status ${status}`)));
  });
  const ended = new Promise<void>((resolve) => child.on("close", () => resolve()));
  return { url, ended, stop: () => child.kill() };
}
