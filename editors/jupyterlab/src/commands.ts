import type { JupyterFrontEnd } from "@jupyterlab/application";
import type { ICommandPalette } from "@jupyterlab/apputils";
import type { INotebookTracker, NotebookPanel } from "@jupyterlab/notebook";
import { verify } from "./dialogs";
import type { OpenDocument } from "./document";

export function addCommands(
  app: JupyterFrontEnd,
  tracker: INotebookTracker,
  palette: ICommandPalette | null,
  documentOf: (panel: NotebookPanel) => OpenDocument | undefined,
): void {
  const add = (name: string, label: string, run: (document: OpenDocument, panel: NotebookPanel) => unknown): void => {
    const command = `nbkeel:${name}`;
    app.commands.addCommand(command, {
      label,
      execute() {
        const panel = tracker.currentWidget;
        const document = panel && documentOf(panel);
        return document && run(document, panel);
      },
    });
    palette?.addItem({ command, category: "nbkeel" });
  };
  add("run-stale", "Run What Is Stale", ({ session }) => session.enqueue("runStale"));
  add("run-needed", "Run This Cell with What It Needs", ({ session }, { content }) => {
    const selected = content.widgets.filter((cell) => content.isSelectedOrActive(cell) && cell.model.type === "code");
    return session.enqueue(
      "runNeeded",
      selected.map(({ model }) => model),
    );
  });
  add("undo", "Undo the Last Run or Agent's Edit", ({ session }) => session.enqueue("undo"));
  add("verify", "Verify in a Clean Kernel", ({ session }) => verify(session));
}
