import * as vscode from "vscode";
import { type Found as FoundIn, Handles } from "../../common/handles";
import type { Cell, Change, Content, Json, Result, Update } from "../../common/protocol";
import { Turns } from "../../common/turns";
import { pauseInTyping, typingPause } from "../../common/typing";
import type { Executions } from "./executions";
import { fromCell, fromNotebook, languageOf, toCell, toMetadata } from "./nbformat";

type Found<Part> = FoundIn<vscode.NotebookCell, Part>;

/** One open notebook, as nbkeel reads and changes it. */
export class OpenNotebook {
  private readonly handles = new Handles(
    () => this.document.getCells(),
    (cell) => cell.document.getText(),
  );
  private readonly typed = new WeakMap<vscode.NotebookCell, number>();
  /** Counts the times that cells have come, gone or moved. */
  shifts = 0;
  private readonly turns = new Turns();
  /** The cells whose text has changed, by anyone, while an edit of nbkeel's is on its way. */
  private editedMeanwhile?: Set<vscode.NotebookCell>;
  private unbroken = false;
  /** All that is unsaved is nbkeel's work, so nbkeel may save it. */
  private ours = false;

  constructor(
    readonly document: vscode.NotebookDocument,
    readonly executions: Executions,
  ) {}

  /** Notes the person's own changes. */
  changed(event: vscode.NotebookDocumentChangeEvent): void {
    this.shifts += event.contentChanges.length;
    const edited = event.cellChanges.filter((change) => change.document).map(({ cell }) => cell);
    if (this.editedMeanwhile) for (const cell of edited) this.editedMeanwhile.add(cell);
    else this.notePersonsWork(edited, event.contentChanges.length > 0);
  }

  private notePersonsWork(typedIn: vscode.NotebookCell[], shifted: boolean): void {
    if (shifted || typedIn.length > 0) this.ours = false;
    for (const cell of typedIn) this.typed.set(cell, Date.now());
  }

  read(always: boolean, focused: number): Promise<Content> {
    return this.turns.take(() => {
      const dirty = this.document.isDirty;
      this.unbroken &&= dirty;
      const { picked } = this.executions;
      const content = { editor: vscode.env.appName, dirty, ours: this.ours, unbroken: this.unbroken, shows_runs: picked, focused, ...this.place() };
      if (!dirty && !always) return content;
      return { ...content, notebook: fromNotebook(this.document), handles: this.handles.all() };
    });
  }

  async change(change: Change): Promise<Result> {
    await pauseInTyping(() => {
      const { updates = [], removals = [] } = this.handles.targets(change) ?? {};
      return Math.max(0, ...[...updates.filter(this.isRemade), ...removals].map(({ target }) => this.typed.get(target) ?? 0));
    });
    return this.turns.take(async () => {
      this.ours ||= !this.document.isDirty;
      if (this.document.isClosed || !(await this.apply(change))) return "";
      this.unbroken = true;
      return change.update?.some((update) => update.running) ? "taken" : this.saveIfOurs();
    });
  }

  /** VS Code calls a save failed if the notebook changes meanwhile, as when it notes a run's count a moment late. */
  private async saveIfOurs(): Promise<Result> {
    for (let tries = 1; this.ours; tries++) {
      const { version } = this.document;
      if (await this.document.save()) {
        this.ours = false;
        return "saved";
      }
      if (version === this.document.version || tries === 3) return "not saved";
    }
    return "taken";
  }

  /** Under another kernel, a cell gets outputs only by being made anew. */
  private readonly isRemade = (update: Update): boolean => update.outputs && !this.executions.picked;

  private place(): Pick<Content, "cell" | "selection"> {
    const editors = [vscode.window.activeNotebookEditor, ...vscode.window.visibleNotebookEditors];
    const selected = editors.find((editor) => editor?.notebook === this.document)?.selection;
    if (!selected || selected.isEmpty) return {};
    const { document } = this.document.cellAt(selected.start);
    const text = vscode.window.visibleTextEditors.find((editor) => editor.document === document);
    return { cell: selected.start, selection: text && document.getText(text.selection) };
  }

  private async apply(change: Change): Promise<boolean> {
    const targets = this.handles.targets(change);
    if (!targets) return false;
    const { updates, removals, anchors } = targets;

    const edit = new vscode.WorkspaceEdit();
    const remade = updates.filter(this.isRemade);
    const inPlace = updates.filter((update) => !this.isRemade(update));
    for (const update of inPlace) spliceSource(edit, update);
    // VS Code refuses a text edit that typing has overtaken, and checks no other kind. An empty one guards a whole cell.
    for (const { target } of [...remade, ...removals]) edit.insert(target.document.uri, new vscode.Position(0, 0), "");

    const language = languageOf(this.document);
    const splices = [
      ...removals.map(({ target }) => ({ start: target.index, end: target.index + 1, cells: [] })),
      ...remade.map((update) => {
        const { index, document } = update.target;
        return { start: index, end: index + 1, cells: [toCell(merged(update), document.languageId)] };
      }),
      ...(change.insert ?? []).map(({ below, cells }) => {
        const start = (anchors.find(({ handle }) => handle === below)?.target.index ?? -1) + 1;
        return { start, end: start, cells: cells.map((cell) => toCell(cell, language)) };
      }),
    ].sort((a, b) => b.start - a.start || b.end - a.end);
    const edits = splices.map(({ start, end, cells }) => vscode.NotebookEdit.replaceCells(new vscode.NotebookRange(start, end), cells));
    const { metadata, nbformat_minor } = change;
    const renewed = { ...(metadata && { metadata }), ...(nbformat_minor && { nbformat_minor }) };
    if (Object.keys(renewed).length > 0) edits.push(vscode.NotebookEdit.updateNotebookMetadata({ ...this.document.metadata, ...renewed }));
    if (edits.length > 0) edit.set(this.document.uri, edits);

    const resume = this.noteTyping(remade);
    if (edit.size + edits.length > 0 && !(await this.commit(edit, inPlace, splices.length))) return false; // its size counts only text edits
    if ([...remade, ...removals].some(({ target }) => target.index >= 0)) {
      void vscode.window.showErrorMessage("Cells moved just as nbkeel changed them, and it may have changed the wrong ones. Undo takes that back.");
      throw new Error("the cells moved meanwhile");
    }
    await resume();
    await this.showResults(inPlace);
    return true;
  }

  /** Returns what gives the keyboard back to a cell that is made anew, if the person has only paused in it. */
  private noteTyping(remade: Found<Update>[]): () => Promise<void> {
    const text = vscode.window.activeTextEditor;
    const cell = remade.find(({ target }) => target.document === text?.document)?.target;
    if (!text || !cell || Date.now() - (this.typed.get(cell) ?? 0) > 3 * typingPause) return () => Promise.resolve();
    const { selection } = text;
    const { index } = cell;
    return async () => {
      await vscode.window.showTextDocument(this.document.cellAt(index).document, { selection });
    };
  }

  /** VS Code drops the count of a cell that is edited, and one with no outputs would be saved as if it had never run. */
  keepCounts(): vscode.WorkspaceEdit {
    const edit = new vscode.WorkspaceEdit();
    for (const { index, metadata, executionSummary } of this.document.getCells()) {
      const count = executionSummary?.executionOrder;
      if (count && !metadata.execution_count) {
        edit.set(this.document.uri, [vscode.NotebookEdit.updateCellMetadata(index, { ...metadata, execution_count: count })]);
      }
    }
    return edit;
  }

  /** VS Code does not say whose a change is, so what the edit does not account for is the person's. */
  private async commit(edit: vscode.WorkspaceEdit, inPlace: Found<Update>[], ownShifts: number): Promise<boolean> {
    const expected = new Map(inPlace.map((update) => [update.target, withLF(splicedSource(update))]));
    const [shifts, edited] = [this.shifts, new Set<vscode.NotebookCell>()];
    let applied = false;
    this.editedMeanwhile = edited;
    try {
      applied = await vscode.workspace.applyEdit(edit);
      return applied;
    } finally {
      this.editedMeanwhile = undefined;
      const typedIn = [...edited].filter((cell) => !applied || expected.get(cell) !== withLF(cell.document.getText()));
      this.notePersonsWork(typedIn, this.shifts - shifts > (applied ? ownShifts : 0));
    }
  }

  /** VS Code rewrites a cell's metadata when its text changes and when a run begins, so that is set after both. */
  private async showResults(updates: Found<Update>[]): Promise<void> {
    const results = updates.filter(({ cell }) => cell).map((update) => ({ ...update, cell: merged(update), ran: update.running !== undefined }));
    const shown = results.filter(({ outputs, target }) => outputs && target.index >= 0);
    await Promise.all(shown.map(({ target, cell, ran }) => this.executions.show(target, cell, ran)));
    const edit = new vscode.WorkspaceEdit();
    for (const { target, cell } of results.filter(({ target }) => target.index >= 0)) {
      edit.set(this.document.uri, [vscode.NotebookEdit.updateCellMetadata(target.index, toMetadata(cell))]);
    }
    if (results.length > 0) await vscode.workspace.applyEdit(edit);
    for (const { target, cell, ran, running } of shown) if (!running) this.executions.end(target, cell, ran);
  }
}

/** The cell as it is to be, with what the person has done to its text and metadata since nbkeel read it. */
function merged({ target, cell, keys = [], was }: Found<Update>): Cell {
  if (!cell) return fromCell(target);
  const { metadata = {} } = target.metadata as { metadata?: Json };
  const kept = Object.entries(metadata).filter(([key]) => !keys.includes(key));
  const changed = Object.entries(cell.metadata ?? {}).filter(([key]) => keys.includes(key));
  return { ...cell, metadata: Object.fromEntries([...kept, ...changed]), source: was === undefined ? target.document.getText() : cell.source };
}

/** Each splice counts in the text that those before it leave, and VS Code counts in the text as it is. */
function spliceSource(edit: vscode.WorkspaceEdit, { target: { document }, splices = [] }: Found<Update>): void {
  let shift = 0;
  for (const { at, remove, insert } of splices) {
    edit.replace(document.uri, new vscode.Range(document.positionAt(at - shift), document.positionAt(at - shift + remove)), insert);
    shift += insert.length - remove;
  }
}

function splicedSource({ target: { document }, splices = [] }: Found<Update>): string {
  return splices.reduce((text, { at, remove, insert }) => text.slice(0, at) + insert + text.slice(at + remove), document.getText());
}

/** VS Code gives inserted text the cell's own line endings. */
function withLF(text: string): string {
  return text.replace(/\r\n?/g, "\n");
}
