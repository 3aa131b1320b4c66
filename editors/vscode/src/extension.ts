import * as vscode from "vscode";
import type { MessageConnection } from "vscode-jsonrpc/node";
import { Executions } from "./executions";
import { OpenNotebook } from "./notebook";
import { startProgram } from "./program";
import type { Change, Query } from "./protocol";
import { Session } from "./session";
import { Verdicts } from "./verdicts";

const notebookType = "jupyter-notebook";

/** How often the verdicts of a visible notebook are checked against its files, in milliseconds. */
const pollInterval = 3000;

export function activate(context: vscode.ExtensionContext): void {
  const log = vscode.window.createOutputChannel("nbkeel");
  context.subscriptions.push(log);
  void connect(context, log); // VS Code opens no notebook until this function has returned
}

async function connect(context: vscode.ExtensionContext, log: vscode.OutputChannel): Promise<void> {
  let program: MessageConnection;
  try {
    program = await startProgram(log);
  } catch (error) {
    const { message } = error as Error;
    log.appendLine(message);
    void vscode.window.showWarningMessage(message);
    const retry = vscode.workspace.onDidChangeConfiguration((event) => {
      if (!event.affectsConfiguration("nbkeel.path")) return;
      retry.dispose();
      void connect(context, log);
    });
    context.subscriptions.push(retry);
    return;
  }
  const serving = vscode.Disposable.from(...serve(program));
  const ended = program.onDispose(() => {
    serving.dispose();
    void vscode.window.showWarningMessage("nbkeel has stopped, so agents no longer see unsaved changes.", "Start It Again").then(async (again) => {
      if (again) await connect(context, log);
    });
  });
  context.subscriptions.push(ended, serving, program);
}

/** Joins VS Code's events and commands to the program. */
function serve(program: MessageConnection): { dispose(): void }[] {
  const sessions = new Map<vscode.NotebookDocument, Session>();
  const byFile = (file: string): Session | undefined => [...sessions.values()].find((session) => session.file === file);
  const verdicts = new Verdicts((cell) => {
    const session = sessions.get(cell.notebook);
    return session?.queued.has(cell) ? "$(clock) queued" : session?.notebook.credits.get(cell);
  });

  const controller = vscode.notebooks.createNotebookController("nbkeel", notebookType, "nbkeel", async (cells, notebook) => {
    const session = sessions.get(notebook);
    if (session) await session.enqueue("run", cells);
    else void vscode.window.showWarningMessage("Save the notebook as a file first: its folder decides the kernel.");
  });
  controller.description = "the kernel that agents use";
  controller.supportsExecutionOrder = true;
  controller.interruptHandler = (notebook) => sessions.get(notebook)?.preempt("interrupt");

  const open = (notebook: vscode.NotebookDocument): void => {
    if (notebook.notebookType !== notebookType || notebook.uri.scheme !== "file" || sessions.has(notebook)) return;
    const session = new Session(new OpenNotebook(notebook, new Executions(controller)), program, verdicts);
    sessions.set(notebook, session);
    void program.sendNotification("open", { file: session.file });
    session.refresh();
  };
  const close = (notebook: vscode.NotebookDocument): void => {
    if (sessions.delete(notebook)) void program.sendNotification("close", { file: notebook.uri.fsPath });
    verdicts.forget(notebook);
  };
  vscode.workspace.notebookDocuments.forEach(open);

  let focused = vscode.window.state.focused ? Date.now() : 0;
  const poll = setInterval(() => {
    for (const { notebook } of vscode.window.visibleNotebookEditors) sessions.get(notebook)?.poll();
  }, pollInterval);
  const setServing = (serving: boolean): unknown => vscode.commands.executeCommand("setContext", "nbkeel.serving", serving);
  setServing(true);

  return [
    controller,
    verdicts,
    new vscode.Disposable(() => {
      clearInterval(poll);
      setServing(false);
    }),
    program.onRequest("read", ({ file, always }: Query) => byFile(file)?.notebook.read(always, focused) ?? null),
    program.onRequest("change", async (change: Change) => {
      const session = byFile(change.file);
      const result = (await session?.notebook.change(change)) ?? "";
      session?.refresh();
      return result;
    }),
    controller.onDidChangeSelectedNotebooks(({ notebook, selected }) => {
      const executions = sessions.get(notebook)?.notebook.executions;
      if (executions) executions.picked = selected;
      if (!selected) executions?.abandon();
    }),
    vscode.notebooks.registerNotebookCellStatusBarItemProvider(notebookType, verdicts),
    vscode.window.registerTreeDataProvider("nbkeel.variables", verdicts),
    vscode.workspace.onDidOpenNotebookDocument(open),
    vscode.workspace.onDidCloseNotebookDocument(close),
    vscode.workspace.onWillSaveNotebookDocument((event) => {
      const edit = sessions.get(event.notebook)?.notebook.keepCounts();
      if (edit) event.waitUntil(Promise.resolve(edit));
    }),
    vscode.workspace.onDidSaveNotebookDocument((notebook) => sessions.get(notebook)?.refresh()),
    vscode.workspace.onDidChangeNotebookDocument((event) => {
      const session = sessions.get(event.notebook);
      for (const { cell, outputs } of event.cellChanges) if (outputs) session?.queued.delete(cell);
      session?.notebook.changed(event);
      session?.refresh();
    }),
    vscode.window.onDidChangeWindowState((state) => {
      if (state.focused) focused = Date.now();
    }),
    vscode.window.onDidChangeActiveNotebookEditor((editor) => {
      verdicts.redraw();
      if (editor) sessions.get(editor.notebook)?.poll();
    }),
    ...registerCommands(sessions),
  ];
}

function registerCommands(sessions: Map<vscode.NotebookDocument, Session>): vscode.Disposable[] {
  const command = (name: string, run: (session: Session, editor: vscode.NotebookEditor, cell?: vscode.NotebookCell) => unknown): vscode.Disposable =>
    vscode.commands.registerCommand(`nbkeel.${name}`, (argument?: object) => {
      const cell = argument && "executionSummary" in argument ? (argument as vscode.NotebookCell) : undefined; // a toolbar gives something else
      const editor = vscode.window.activeNotebookEditor;
      const session = editor && sessions.get(cell?.notebook ?? editor.notebook);
      return session && run(session, editor, cell);
    });
  return [
    command("runStale", (session) => session.enqueue("runStale")),
    command("runNeeded", (session, editor, cell) => session.enqueue("runNeeded", cell ? [cell] : editor.notebook.getCells(editor.selection))),
    command("undo", (session) => session.enqueue("undo")),
    command("verify", (session) => session.verify()),
    command("restart", (session) => session.preempt("restart")),
    command("chooseInterpreter", async (session) => {
      const python = await vscode.window.showInputBox({ prompt: "The path of a Python interpreter, or of its environment's folder" });
      if (python) await session.preempt("restart", python);
    }),
    command("reveal", (_, editor, cell) => {
      if (!cell || cell.index < 0) return;
      editor.selection = new vscode.NotebookRange(cell.index, cell.index + 1);
      editor.revealRange(editor.selection, vscode.NotebookEditorRevealType.InCenterIfOutsideViewport);
    }),
  ];
}
