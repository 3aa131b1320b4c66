import * as vscode from "vscode";
import type { Mark, Variable, View } from "../../common/protocol";

const labels: Record<Exclude<Mark["state"], "">, string> = {
  fresh: "$(pass)",
  stale: "$(warning) stale",
  unrun: "$(circle-large) unrun",
  unknown: "$(question) unknown",
  failed: "$(error) failed",
};

/** A View whose indexes have been turned into the cells that they meant, which may move before the next. */
interface Shown {
  view: View;
  marks: Map<vscode.NotebookCell, Mark & { culprit?: vscode.NotebookCell }>;
  findings: vscode.DiagnosticCollection;
}

/** Draws views: a mark on each cell, findings on their lines, and the active notebook's count and variables. */
export class Verdicts implements vscode.NotebookCellStatusBarItemProvider, vscode.TreeDataProvider<Variable> {
  private readonly shown = new Map<vscode.NotebookDocument, Shown>();
  private readonly changed = new vscode.EventEmitter<undefined>();
  private readonly count = vscode.window.createStatusBarItem("nbkeel.count", vscode.StatusBarAlignment.Left);
  readonly onDidChangeCellStatusBarItems = this.changed.event;
  readonly onDidChangeTreeData = this.changed.event;

  constructor(private readonly isQueued: (cell: vscode.NotebookCell) => boolean) {
    this.count.name = "nbkeel";
  }

  show(notebook: vscode.NotebookDocument, view: View): void {
    const cells = notebook.getCells();
    const findings = this.shown.get(notebook)?.findings ?? vscode.languages.createDiagnosticCollection("nbkeel");
    const marks: Shown["marks"] = new Map();
    for (const [index, mark] of (view.marks ?? []).entries()) {
      const cell = cells[index];
      if (cell) marks.set(cell, { ...mark, culprit: cells[mark.cause ?? -1] });
    }
    findings.clear();
    for (const { index, line, rule, message, fix } of view.findings ?? []) {
      const document = cells[index]?.document;
      if (!document || line > document.lineCount) continue;
      const finding = new vscode.Diagnostic(document.lineAt(line - 1).range, `${message}\n${fix}`, vscode.DiagnosticSeverity.Warning);
      Object.assign(finding, { source: "nbkeel", code: rule });
      findings.set(document.uri, [...(findings.get(document.uri) ?? []), finding]);
    }
    this.shown.set(notebook, { view, marks, findings });
    this.redraw();
  }

  forget(notebook: vscode.NotebookDocument): void {
    this.shown.get(notebook)?.findings.dispose();
    this.shown.delete(notebook);
    this.redraw();
  }

  redraw(): void {
    this.changed.fire(undefined);
    const view = this.active();
    if (!view) {
      this.count.hide();
      return;
    }
    this.count.text = `nbkeel: ${view.count}${view.plan ? ` $(sync) run ${view.plan}` : ""}`;
    this.count.tooltip = view.problem ?? (view.plan && "Run what is stale");
    this.count.command = view.plan && "nbkeel.runStale";
    this.count.show();
  }

  provideCellStatusBarItems(cell: vscode.NotebookCell): vscode.NotebookCellStatusBarItem[] {
    const item = (text: string): vscode.NotebookCellStatusBarItem => new vscode.NotebookCellStatusBarItem(text, vscode.NotebookCellStatusBarAlignment.Left);
    const mark = this.shown.get(cell.notebook)?.marks.get(cell);
    const note = this.isQueued(cell) ? "$(clock) queued" : mark?.credit;
    const notes = note ? [item(note)] : [];
    if (!mark?.state) return notes;
    const state = item(labels[mark.state]);
    state.tooltip = [mark.state, ...(mark.reasons ?? []), ...(mark.culprit ? ["Click to go to the cause."] : [])].join("\n");
    state.accessibilityInformation = { label: state.tooltip };
    state.command = mark.culprit && { title: "Go to the cause", command: "nbkeel.reveal", arguments: [mark.culprit] };
    return [state, ...notes];
  }

  getChildren(parent?: Variable): Variable[] {
    return parent ? [] : (this.active()?.variables ?? []);
  }

  getTreeItem({ name, kind, value }: Variable): vscode.TreeItem {
    const item = new vscode.TreeItem(name);
    item.description = value && !value.includes("\n") ? `${kind} = ${value}` : kind;
    item.tooltip = value || kind;
    return item;
  }

  private active(): View | undefined {
    const notebook = vscode.window.activeNotebookEditor?.notebook;
    return notebook && this.shown.get(notebook)?.view;
  }

  dispose(): void {
    for (const notebook of this.shown.keys()) this.forget(notebook);
    this.count.dispose();
  }
}
