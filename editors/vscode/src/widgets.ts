import * as vscode from "vscode";

/** Gives the widgets' renderer their present states, as HTML by the ID of each model. */
export class Widgets {
  private readonly states = new WeakMap<vscode.NotebookDocument, Record<string, string>>();
  private readonly messaging = vscode.notebooks.createRendererMessaging("nbkeel.widget");
  private readonly asking = this.messaging.onDidReceiveMessage(({ editor }) => {
    this.send(editor);
  });

  show(notebook: vscode.NotebookDocument, states: Record<string, string> = {}): void {
    if (JSON.stringify(states) === JSON.stringify(this.states.get(notebook) ?? {})) return;
    this.states.set(notebook, states);
    for (const editor of vscode.window.visibleNotebookEditors) if (editor.notebook === notebook) this.send(editor);
  }

  private send(editor: vscode.NotebookEditor): void {
    void this.messaging.postMessage(this.states.get(editor.notebook) ?? {}, editor);
  }

  dispose(): void {
    this.asking.dispose();
  }
}
