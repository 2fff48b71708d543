// Starts the language server for YAML files, and opens the studio.

import * as path from "node:path";
import * as vscode from "vscode";
import { LanguageClient } from "vscode-languageclient/node";
import { serverLaunch, studioLaunch, type Settings } from "./launch";
import { startStudio, type Studio } from "./studio";

const YAML_EXTENSION = "redhat.vscode-yaml";

let output: vscode.OutputChannel;
let client: LanguageClient | undefined;
/** Restarts take turns, so that no two servers run. */
let lastRestart = Promise.resolve();
/** By their command lines. */
const studios = new Map<string, Studio>();

function settings(folder: string | undefined): Settings {
  const given = vscode.workspace.getConfiguration("augspec");
  return {
    command: given.get("command", "augspec"),
    steps: given.get("steps", []),
    folder,
    isTrusted: vscode.workspace.isTrusted,
  };
}

/** The cause goes to the output, as a notification would make links of a file's name. */
function report(summary: string, cause: unknown): void {
  output.appendLine(String(cause));
  output.show(true);
  void vscode.window.showErrorMessage(summary);
}

async function stopServer(): Promise<void> {
  const running = client?.isRunning() ? client : undefined;
  client = undefined;
  await running?.stop().catch((cause) => output.appendLine(String(cause)));
}

async function startServer(): Promise<void> {
  const folder = vscode.workspace.workspaceFolders?.[0]?.uri.fsPath;
  const isBesideSchema = vscode.extensions.getExtension(YAML_EXTENSION) !== undefined;
  const { command, args, cwd } = serverLaunch(settings(folder), isBesideSchema);
  const documentSelector = ["file", "untitled"].map((scheme) => ({ scheme, language: "yaml" }));
  const server = { command, args, options: { cwd } };
  client = new LanguageClient("augspec", "augspec", server, { documentSelector, outputChannel: output });
  await client.start();
}

function restartServer(): void {
  lastRestart = lastRestart
    .then(stopServer)
    .then(startServer)
    .catch((cause) => report("augspec did not start. Install it, or set augspec.command to its path.", cause));
}

function studioFor(config: vscode.Uri): Studio {
  const folder = vscode.workspace.getWorkspaceFolder(config)?.uri.fsPath ?? path.dirname(config.fsPath);
  const input = vscode.workspace.getConfiguration("augspec").get("studio.input", "");
  const launch = studioLaunch(settings(folder), config.fsPath, input);
  const key = JSON.stringify(launch);
  const running = studios.get(key);
  if (running) {
    return running;
  }
  const studio = startStudio(launch, (text) => output.append(text));
  studios.set(key, studio);
  void studio.ended.then(() => studios.delete(key));
  return studio;
}

async function openStudio(): Promise<void> {
  const document = vscode.window.activeTextEditor?.document;
  if (!vscode.workspace.isTrusted) {
    void vscode.window.showErrorMessage("The studio opens only in a trusted workspace.");
  } else if (document?.uri.scheme !== "file") {
    void vscode.window.showErrorMessage("Open a saved config first.");
  } else {
    try {
      // In a remote window, this also forwards the port.
      await vscode.env.openExternal(vscode.Uri.parse(await studioFor(document.uri).url));
    } catch (cause) {
      report("The studio did not start.", cause);
    }
  }
}

export function activate(context: vscode.ExtensionContext): void {
  output = vscode.window.createOutputChannel("augspec");
  context.subscriptions.push(
    output,
    vscode.commands.registerCommand("augspec.openStudio", openStudio),
    vscode.commands.registerCommand("augspec.restart", restartServer),
    vscode.extensions.onDidChange(restartServer),
    vscode.workspace.onDidGrantWorkspaceTrust(restartServer),
    vscode.workspace.onDidChangeConfiguration((change) => {
      if (change.affectsConfiguration("augspec")) {
        restartServer();
      }
    }),
  );
  restartServer();
}

export function deactivate(): Promise<void> {
  studios.forEach((studio) => studio.stop());
  return lastRestart.then(stopServer);
}
