import type { ICellModel } from "@jupyterlab/cells";
import type { DocumentRegistry } from "@jupyterlab/docregistry";
import type { INotebookModel } from "@jupyterlab/notebook";
import type { Contents } from "@jupyterlab/services";
import { Handles } from "../../common/handles";
import type { Change, Content, Result } from "../../common/protocol";
import { Turns } from "../../common/turns";
import { pauseInTyping } from "../../common/typing";
import { apply, isCode, isRemade } from "./change";

/** What JupyterLab writes by itself when a kernel starts. That alone is no unsaved work. */
const ofKernel = new Set(["kernelspec", "language_info"]);

/** Before 4.3, JupyterLab does not say. */
const mayBeRunning = ({ sharedModel: cell }: ICellModel): boolean => isCode(cell) && cell.executionState !== "idle";

/** One open notebook, as nbkeel reads and changes it. */
export class OpenNotebook {
  /** Counts the times that cells have come, gone or moved. */
  shifts = 0;
  private readonly handles = new Handles(
    () => [...this.model.cells],
    (cell) => cell.sharedModel.getSource(),
  );
  private readonly turns = new Turns();
  /** Saves and loads. */
  private readonly file = new Turns();
  private readonly running = new Set<ICellModel>();
  private readonly typed = new WeakMap<ICellModel, number>();
  private editing = false;
  private unbroken = false;
  /** Whose changes are unsaved. nbkeel saves only if none is the person's. */
  private unsaved: "nobody's" | "nbkeel's" | "the person's" = "nobody's";
  private inSave = false;
  private changedInSave = false;
  /** The time of a file that could not be loaded. Each try shows a dialog. */
  private unreadable?: string;

  constructor(
    readonly context: DocumentRegistry.IContext<INotebookModel>,
    private readonly contents: Contents.IManager,
  ) {
    this.model.sharedModel.changed.connect((_, change) => {
      if (!change.cellsChange) return;
      this.shifts++;
      this.noteChange();
    });
    this.model.metadataChanged.connect((_, { key }) => {
      if (!ofKernel.has(key)) this.noteChange();
    });
    const follow = (cell: ICellModel): void => {
      cell.sharedModel.changed.connect((_, { sourceChange }) => {
        if (sourceChange && !this.editing) this.typed.set(cell, Date.now());
      });
      cell.contentChanged.connect(this.noteChange.bind(this));
    };
    for (const cell of this.model.cells) follow(cell);
    this.model.cells.changed.connect((_, { type, newValues }) => {
      if (type === "add" || type === "set") newValues.forEach(follow);
    });
    this.model.stateChanged.connect((_, { name, newValue }) => {
      if (name === "dirty" && !newValue && !this.changedInSave) [this.unsaved, this.unbroken] = ["nobody's", false];
    });
    this.guardSaves();
  }

  private get model(): INotebookModel {
    return this.context.model;
  }

  /** In a room, nbkeel works on the server's copy, and the server saves. */
  private get shared(): boolean {
    return !!this.model.collaborative;
  }

  private isDirty(): boolean {
    return !this.shared && this.model.dirty && this.unsaved !== "nobody's";
  }

  /** What is only nbkeel's may give way to another program's save, as nbkeel puts a run's outputs back. */
  private hasPersonsWork(): boolean {
    return this.isDirty() && this.unsaved === "the person's";
  }

  /** Loading makes all cells anew, and the rest of such a cell's output would never arrive. */
  private runsPersonsCell(): boolean {
    return this.running.size === 0 && this.context.sessionContext.session?.kernel?.status === "busy" && [...this.model.cells].some(mayBeRunning);
  }

  /** Is for a connection that has dropped, as nbkeel may change the file meanwhile. */
  loseTouch(): void {
    this.unbroken = false;
  }

  private noteChange(): void {
    this.changedInSave = this.inSave;
    if (!this.editing) this.unsaved = "the person's";
    else if (this.unsaved === "nobody's") this.unsaved = "nbkeel's";
  }

  /**
   * JupyterLab takes two saves at once for a conflict with another program. And it calls a notebook
   * clean after a save, even if it was changed while that was on its way.
   */
  private guardSaves(): void {
    const [save, revert] = [this.context.save.bind(this.context), this.context.revert.bind(this.context)];
    this.context.revert = async () => {
      await revert(); // which may be the person's answer to a conflict, inside a save
      [this.changedInSave, this.unsaved, this.unbroken] = [false, "nobody's", false];
    };
    this.context.save = () =>
      this.file.take(async () => {
        this.inSave = true;
        try {
          await save();
        } finally {
          if (this.changedInSave && !this.shared) this.model.dirty = true;
          [this.inSave, this.changedInSave] = [false, false];
        }
      });
  }

  /** Loads the file again if another program has written it, unless that would lose something. */
  reload(): Promise<boolean> {
    return this.turns.take(() => !this.inSave && this.catchUp()); // a save may wait for the person, in a dialog
  }

  /** Reports whether the notebook is now the file's. */
  private async catchUp(): Promise<boolean> {
    return !this.shared && !this.hasPersonsWork() && (await this.file.take(() => this.loadIfChanged()));
  }

  private async loadIfChanged(): Promise<boolean> {
    const { model, context } = this;
    const file = await this.contents.get(context.path, { content: false }).catch(() => undefined);
    if (file?.last_modified === context.contentsModel?.last_modified) return true;
    if (!file || file.last_modified === this.unreadable || this.hasPersonsWork() || this.runsPersonsCell()) return false;
    model.fromJSON = (content: Parameters<INotebookModel["fromJSON"]>[0]) => {
      if (this.hasPersonsWork()) throw new Error("The file was changed just as you began to type. Your text is kept.");
      (Object.getPrototypeOf(model) as INotebookModel).fromJSON.call(model, content);
      model.dirty = false;
    };
    try {
      await context.revert();
      return true;
    } catch {
      this.unreadable = file.last_modified;
      return false;
    } finally {
      Reflect.deleteProperty(model, "fromJSON");
    }
  }

  read(always: boolean): Promise<Pick<Content, "dirty" | "ours" | "unbroken" | "current" | "notebook" | "handles">> {
    return this.turns.take(async () => {
      const current = always && (await this.catchUp());
      const content = { dirty: this.isDirty(), ours: !this.hasPersonsWork(), unbroken: this.unbroken && this.isDirty(), current };
      if (!content.dirty && !current) return content;
      const notebook = this.model.sharedModel.toJSON();
      for (const { metadata } of notebook.cells) delete metadata.trusted;
      return { ...content, notebook: notebook, handles: this.handles.all() };
    });
  }

  async change(change: Change): Promise<Result> {
    await pauseInTyping(() => {
      const { updates = [], removals = [] } = this.handles.targets(change) ?? {};
      return Math.max(0, ...[...updates.filter(isRemade), ...removals].map(({ target }) => this.typed.get(target) ?? 0));
    });
    const result = await this.turns.take((): Result => {
      if (!this.model.dirty) this.unsaved = "nobody's";
      const targets = this.context.isDisposed ? undefined : this.handles.targets(change);
      if (!targets) return "";
      this.asNbkeel(() => {
        apply(this.model.sharedModel, change, targets);
      });
      for (const { target, running } of targets.updates) {
        if (running) this.running.add(target);
        else if (running === false) this.running.delete(target);
      }
      [this.model.dirty, this.unbroken] = [true, true];
      return "taken";
    });
    if (!result || this.hasPersonsWork() || change.update?.some((update) => update.running)) return result;
    return this.context.save().then(
      () => "saved",
      () => "not saved",
    );
  }

  /** Is for runs whose end will never be told, as when the daemon has died. */
  abandon(): void {
    this.asNbkeel(() => {
      for (const { sharedModel: cell } of this.running) if (isCode(cell) && !cell.isDisposed) cell.executionState = "idle";
    });
    this.running.clear();
  }

  private asNbkeel(edit: () => void): void {
    this.editing = true;
    try {
      edit();
    } finally {
      this.editing = false;
    }
  }
}
