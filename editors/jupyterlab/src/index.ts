import type { JupyterFrontEnd, JupyterFrontEndPlugin } from "@jupyterlab/application";
import { ICommandPalette } from "@jupyterlab/apputils";
import { CodeCell, type ICellModel } from "@jupyterlab/cells";
import { INotebookCellExecutor, INotebookTracker, type NotebookPanel } from "@jupyterlab/notebook";
import type { Change, Content, Query } from "../../common/protocol";
import { pollInterval } from "../../common/session";
import { addCommands } from "./commands";
import { ask, element, input, tell, withdraw } from "./dialogs";
import { OpenDocument } from "./document";
import { Program } from "./program";
import style from "./style.css";

function activate(app: JupyterFrontEnd, tracker: INotebookTracker, palette: ICommandPalette | null, executor?: INotebookCellExecutor | null): void {
  document.head.append(element("style", "", style));
  const { contents, serverSettings } = app.serviceManager;
  const program = new Program(serverSettings);
  const documents = new Map<NotebookPanel["context"], OpenDocument>();
  const byFile = (file: string): OpenDocument | undefined => [...documents.values()].find((each) => each.file() === file);

  const open = async (panel: NotebookPanel): Promise<void> => {
    const { context } = panel;
    if (!["", "RTC"].includes(contents.driveName(context.path))) return; // it is no file of the server's
    panel.addClass("nbkeel-notebook");
    await context.ready;
    if (panel.isDisposed) return;
    const opened = documents.get(context) ?? new OpenDocument(context, contents, program);
    documents.set(context, opened);
    context.disposed.connect(() => documents.delete(context));
    opened.addPanel(panel);
  };
  tracker.forEach((panel) => void open(panel));
  tracker.widgetAdded.connect((_, panel) => void open(panel));
  addCommands(app, tracker, palette, (panel) => documents.get(panel.context));
  joinBeforeRuns(executor, (cell) => [...documents.values()].find((each) => each.indexOf(cell) >= 0)?.join());

  let focused = document.hasFocus() ? Date.now() : 0;
  const poll = (): void => {
    for (const each of documents.values()) {
      if (document.hidden || ![...each.panels.keys()].some((panel) => panel.isVisible)) continue;
      void each.notebook.reload();
      each.session.poll();
    }
  };
  setInterval(poll, pollInterval);
  tracker.currentChanged.connect(poll);
  window.addEventListener("focus", () => {
    focused = Date.now();
    poll();
  });

  program.onConnected = () => {
    for (const each of documents.values()) each.claim();
  };
  program.onDropped = () => {
    for (const each of documents.values()) {
      each.notebook.loseTouch();
      each.show(undefined, true);
    }
  };
  program.on("read", async ({ file, always }: Query): Promise<Content | null> => {
    const found = byFile(file);
    return found ? { editor: app.name, shows_runs: true, focused, ...(await found.notebook.read(always)), ...found.place(tracker.currentWidget) } : null;
  });
  program.on("change", (change: Change) => {
    const found = byFile(change.file);
    found?.session.noteChange(change);
    return found?.notebook.change(change) ?? "";
  });
  program.on("changed", ({ file }: Query) => {
    void byFile(file)?.notebook.reload(); // the change may have been made in another window
    byFile(file)?.session.refresh();
  });
  for (const [method, handle] of Object.entries({ ask, tell, input, withdraw })) program.on<never>(method, handle);
}

/** Holds a person's cells back, in their order, until nbkeel is in the kernel. JupyterLab has no hook for that. */
function joinBeforeRuns(executor: INotebookCellExecutor | null | undefined, join: (cell: ICellModel) => Promise<void> | undefined): void {
  const { execute } = CodeCell;
  CodeCell.execute = async (cell, ...rest) => {
    await join(cell.model);
    return execute(cell, ...rest);
  };
  if (!executor || Object.isFrozen(executor)) return; // the usual one is, and calls the function above
  const runCell = executor.runCell.bind(executor);
  executor.runCell = async (options) => {
    await join(options.cell.model);
    return runCell(options);
  };
}

const plugin: JupyterFrontEndPlugin<void> = {
  id: "nbkeel:plugin",
  description: "Shows nbkeel's verdicts, and lets it work in the open notebook.",
  autoStart: true,
  requires: [INotebookTracker],
  optional: [ICommandPalette, INotebookCellExecutor].filter(Boolean), // JupyterLab has the second since 4.2
  activate,
};

export default plugin;
