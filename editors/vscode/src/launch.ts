// Which program is started, and with what. No shell is involved, so settings and file names stay text.

import { homedir } from "node:os";
import * as path from "node:path";

export interface Settings {
  command: string;
  steps: string[];
  /** Where relative paths start. */
  folder: string | undefined;
  isTrusted: boolean;
}

export interface Launch {
  command: string;
  args: string[];
  cwd: string;
}

const DEFAULT_COMMAND = "augspec";

function launch({ command, steps, folder, isTrusted }: Settings, subcommand: string, rest: string[]): Launch {
  const isRelativePath = path.basename(command) !== command && !path.isAbsolute(command);
  if (!isTrusted) {
    // Even the user's own relative path would lead to a file that the workspace brought.
    return { command: isRelativePath ? DEFAULT_COMMAND : command, args: [subcommand, ...rest], cwd: homedir() };
  }
  const cwd = folder ?? homedir();
  return {
    command: isRelativePath ? path.resolve(cwd, command) : command,
    args: [subcommand, ...steps.map((file) => `--steps=${file}`), ...rest],
    cwd,
  };
}

export function serverLaunch(settings: Settings, isBesideSchema: boolean): Launch {
  return launch(settings, "lsp", isBesideSchema ? ["--beside-schema"] : []);
}

export function studioLaunch(settings: Settings, config: string, input: string): Launch {
  return launch(settings, "studio", ["--no-browser", "--", config, ...(input ? [input] : [])]);
}
