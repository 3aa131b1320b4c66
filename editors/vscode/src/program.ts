import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import * as vscode from "vscode";
import { createMessageConnection, type MessageConnection, StreamMessageReader, StreamMessageWriter } from "vscode-jsonrpc/node";
import { type Notice, type Prompt, protocol, type Question } from "../../common/protocol";

async function launch(program: string): Promise<ChildProcessWithoutNullStreams> {
  const child = spawn(program, ["editor"], { cwd: homedir(), windowsHide: true });
  await once(child, "spawn");
  return child;
}

/** The program that is named or, if the usual name is not on PATH, the one whose `setup` has installed this extension. */
async function launchNamed(program: string): Promise<ChildProcessWithoutNullStreams> {
  try {
    return await launch(program);
  } catch (error) {
    if (program !== "nbkeel") throw error;
    return launch(await readFile(join(__dirname, "program.txt"), "utf8"));
  }
}

/** Starts `nbkeel editor`, which ends when the connection is disposed. It throws an error that is worded for the person. */
export async function startProgram(log: vscode.OutputChannel): Promise<MessageConnection> {
  const program = vscode.workspace.getConfiguration("nbkeel").get("path", "nbkeel");
  const child = await launchNamed(program).catch(() => {
    throw new Error(`${program} can't be started. Install nbkeel and reload the window, or give its path in the setting nbkeel.path.`);
  });
  let complaint = "";
  child.stderr.setEncoding("utf8").on("data", (text: string) => {
    complaint += text;
    log.append(text);
  });
  const connection = createMessageConnection(new StreamMessageReader(child.stdout), new StreamMessageWriter(child.stdin));
  child.on("close", () => {
    connection.dispose();
  });
  connection.onDispose(() => child.stdin.end());
  connection.onRequest("ask", ask);
  let asking = new vscode.CancellationTokenSource();
  connection.onRequest("input", async ({ text, password }: Prompt) => {
    asking = new vscode.CancellationTokenSource();
    return (await vscode.window.showInputBox({ title: text || "A cell asks for input", password, ignoreFocusOut: true }, asking.token)) ?? null;
  });
  connection.onNotification("withdraw", () => {
    asking.cancel();
  });
  connection.onNotification("tell", (notice: Notice) => void tell(notice, log));
  connection.listen();
  try {
    await connection.sendRequest("hello", { protocol });
  } catch (error) {
    connection.dispose();
    throw new Error(`${program} does not work with this extension, and may be of another release: ${complaint || String(error)}`, { cause: error });
  }
  return connection;
}

async function ask({ text, detail, choices, modal }: Question): Promise<string> {
  return (await vscode.window.showWarningMessage(text, { modal, detail }, ...choices)) ?? "";
}

async function tell({ level, text }: Notice, log: vscode.OutputChannel): Promise<void> {
  log.appendLine(text);
  const { showInformationMessage, showWarningMessage, showErrorMessage } = vscode.window;
  const show = { information: showInformationMessage, warning: showWarningMessage, failure: showErrorMessage }[level];
  // A notice makes a link of [text](command:...), and this text may come from a notebook.
  const plain = text.replaceAll("](", "] (");
  if (await show(plain, ...(text.includes("\n") ? ["Show All"] : []))) log.show(true);
}
