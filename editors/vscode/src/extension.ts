import * as vscode from "vscode";
import type { MessageConnection } from "vscode-jsonrpc/node";
import { Executions } from "./executions";
import { OpenNotebook } from "./notebook";
import { startProgram } from "./program";
import type { Change, Query } from "../../common/protocol";
import { type Host, pollInterval, Session } from "../../common/session";
import { Verdicts } from "./verdicts";
import { Widgets } from "./widgets";

const notebookType = "jupyter-notebook";

type OpenSession = Session<vscode.NotebookCell> & { notebook: OpenNotebook };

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
  const sessions = new Map<vscode.NotebookDocument, OpenSession>();
  const byFile = (file: string): OpenSession | undefined => [...sessions].find(([notebook]) => notebook.uri.fsPath === file)?.[1];
  const verdicts = new Verdicts((cell) => sessions.get(cell.notebook)?.queued.has(cell) ?? false);
  const widgets = new Widgets();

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
    const opened = new OpenNotebook(notebook, new Executions(controller));
    const session = Object.assign(new Session(hostOf(opened, verdicts, widgets), program), { notebook: opened });
    sessions.set(notebook, session);
    void program.sendNotification("open", { file: notebook.uri.fsPath });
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
    widgets,
    new vscode.Disposable(() => {
      clearInterval(poll);
      setServing(false);
    }),
    program.onRequest("read", ({ file, always }: Query) => byFile(file)?.notebook.read(always, focused) ?? null),
    program.onRequest("change", (change: Change) => {
      const session = byFile(change.file);
      session?.noteChange(change);
      return session?.notebook.change(change) ?? "";
    }),
    program.onNotification("changed", ({ file }: Query) => byFile(file)?.refresh()),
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

function hostOf(opened: OpenNotebook, verdicts: Verdicts, widgets: Widgets): Host<vscode.NotebookCell> {
  const { document, executions } = opened;
  return {
    file: () => document.uri.fsPath,
    shifts: () => opened.shifts,
    indexOf: (cell) => cell.index,
    show(view, idle) {
      if (document.isClosed) return;
      verdicts.show(document, view);
      widgets.show(document, view.widgets);
      if (idle) executions.abandon();
    },
    showQueue() {
      verdicts.redraw();
    },
  };
}

function registerCommands(sessions: Map<vscode.NotebookDocument, OpenSession>): vscode.Disposable[] {
  const command = (name: string, run: (session: OpenSession, editor: vscode.NotebookEditor, cell?: vscode.NotebookCell) => unknown): vscode.Disposable =>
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
    command("verify", (session) =>
      vscode.window.withProgress({ location: vscode.ProgressLocation.Notification, title: "Verifying in a clean kernel" }, () => session.verify()),
    ),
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
