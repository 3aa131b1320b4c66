import type { ICellModel } from "@jupyterlab/cells";
import type { DocumentRegistry } from "@jupyterlab/docregistry";
import type { INotebookModel, NotebookPanel } from "@jupyterlab/notebook";
import type { Contents } from "@jupyterlab/services";
import type { Content, View } from "../../common/protocol";
import { type Host, Session } from "../../common/session";
import { OpenNotebook } from "./notebook";
import type { Program } from "./program";
import { Verdicts } from "./verdicts";

/** The longest that a cell is held back, should nbkeel not answer. In milliseconds. */
const joinTime = 10_000;

/** One notebook in this tab, with all the panels that show it. */
export class OpenDocument implements Host<ICellModel> {
  readonly notebook: OpenNotebook;
  readonly session: Session<ICellModel>;
  readonly panels = new Map<NotebookPanel, Verdicts>();
  private claimed = "";
  private joined?: Promise<void>;

  constructor(
    private readonly context: DocumentRegistry.IContext<INotebookModel>,
    private readonly contents: Contents.IManager,
    private readonly program: Program,
  ) {
    this.notebook = new OpenNotebook(context, contents);
    this.session = new Session(this, program);
    const refresh = this.session.refresh.bind(this.session);
    context.model.contentChanged.connect(refresh);
    context.fileChanged.connect(refresh);
    context.pathChanged.connect(this.claim.bind(this));
    context.disposed.connect(this.release.bind(this));
    context.sessionContext.kernelChanged.connect(() => {
      this.joined = undefined;
      refresh();
    });
    context.sessionContext.statusChanged.connect((_, status) => {
      if (["starting", "restarting", "autorestarting", "dead"].includes(status)) this.joined = undefined;
    });
    this.claim();
  }

  /** Has all of nbkeel come here for the notebook, under its present name. */
  claim(): void {
    this.release();
    this.claimed = this.file();
    this.joined = undefined;
    this.program.notify("open", { file: this.claimed });
    this.session.refresh();
  }

  private release(): void {
    if (this.claimed) this.program.notify("close", { file: this.claimed });
  }

  /** Ends once a cell that the person runs will be tracked. That takes time once in each life of a kernel. */
  join(): Promise<void> {
    this.joined ??= Promise.race([this.program.tried.then(() => this.session.join()), new Promise<void>((done) => setTimeout(done, joinTime))]);
    return this.joined;
  }

  addPanel(panel: NotebookPanel): void {
    this.panels.set(panel, new Verdicts(panel, this.session));
    panel.disposed.connect(() => this.panels.delete(panel));
    this.session.refresh();
  }

  place(current: NotebookPanel | null): Pick<Content, "cell" | "selection"> {
    const { content } = (current && this.panels.has(current) ? current : [...this.panels.keys()][0]) ?? {};
    const editor = content?.activeCell?.editor;
    if (!content?.activeCell) return {};
    const offsets = editor ? [editor.getSelection().start, editor.getSelection().end].map((position) => editor.getOffsetAt(position)) : [0];
    return { cell: content.activeCellIndex, selection: content.activeCell.model.sharedModel.getSource().slice(Math.min(...offsets), Math.max(...offsets)) };
  }

  file(): string {
    return this.contents.localPath(this.context.path);
  }

  shifts(): number {
    return this.notebook.shifts;
  }

  indexOf(cell: ICellModel): number {
    return [...this.context.model.cells].indexOf(cell);
  }

  show(view?: View, idle = false): void {
    if (this.context.isDisposed) return;
    for (const verdicts of this.panels.values()) verdicts.show(view);
    if (idle) this.notebook.abandon();
  }

  showQueue(): void {
    for (const verdicts of this.panels.values()) verdicts.showQueue();
  }
}
