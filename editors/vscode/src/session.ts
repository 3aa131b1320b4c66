import * as vscode from "vscode";
import type { MessageConnection } from "vscode-jsonrpc/node";
import type { OpenNotebook } from "./notebook";
import type { Action, View } from "./protocol";
import type { Verdicts } from "./verdicts";

/** How long a burst of changes is given to end, in milliseconds. */
const settle = 30;

/** What the extension asks of nbkeel for one notebook: views, and the person's commands in their order. */
export class Session {
  /** The cells whose runs have been asked for, and have not begun. */
  readonly queued = new Set<vscode.NotebookCell>();
  private queue: Promise<boolean> = Promise.resolve(true);
  private pending = 0;
  private interrupts = 0;
  private changes = 0;
  private viewing = false;

  constructor(
    readonly notebook: OpenNotebook,
    private readonly program: MessageConnection,
    private readonly verdicts: Verdicts,
  ) {}

  get file(): string {
    return this.notebook.document.uri.fsPath;
  }

  /** Has the view made anew. */
  refresh(): void {
    this.changes++;
    if (this.viewing) return;
    this.viewing = true;
    setTimeout(() => void this.show(), settle);
  }

  /** Is refresh for what changes outside the editor, such as a data file. */
  poll(): void {
    if (!this.viewing) this.refresh();
  }

  /** Gets a view whose indexes mean the cells that stand there now. */
  private async view(): Promise<View | undefined> {
    for (;;) {
      const { shifts } = this.notebook;
      const view = await this.request<View>("view", {});
      if (!view || shifts === this.notebook.shifts) return view;
    }
  }

  private async show(): Promise<void> {
    const { document, executions } = this.notebook;
    const seen = this.changes;
    const view = await this.view();
    this.viewing = false;
    if (!view || document.isClosed) return;
    this.verdicts.show(document, view);
    if (seen !== this.changes) this.refresh();
    else if (!view.busy && this.pending === 0) executions.abandon();
  }

  /** Names cells in a way that holds while a run waits for the kernel or for an answer. */
  private async idsOf(cells: vscode.NotebookCell[]): Promise<string[]> {
    const view = cells.length > 0 ? await this.view() : undefined;
    const ids = new Map(view?.marks?.map(({ index, id }) => [index, id]));
    return cells.flatMap((cell) => ids.get(cell.index) ?? []);
  }

  /** Queues a command. As in Jupyter, a failure or an interrupt drops those that wait. */
  async enqueue(action: Action, cells: vscode.NotebookCell[] = []): Promise<void> {
    const before = this.pending++ === 0 ? Promise.resolve(true) : this.queue;
    const interrupts = this.interrupts;
    for (const cell of cells) this.queued.add(cell);
    this.verdicts.redraw();
    this.queue = before.then(async (goOn) => {
      const ids = goOn ? await this.idsOf(cells) : [];
      return goOn && interrupts === this.interrupts && ((await this.request<boolean>("do", { action, cells: ids })) ?? false);
    });
    await this.queue;
    this.pending--;
    for (const cell of cells) this.queued.delete(cell);
    this.refresh();
  }

  /** Does a command at once, ahead of the queue, which it empties. */
  async preempt(action: "interrupt" | "restart", python?: string): Promise<void> {
    this.interrupts++;
    await this.request("do", { action, python });
    this.refresh();
  }

  async verify(): Promise<void> {
    const options = { location: vscode.ProgressLocation.Notification, title: "Verifying in a clean kernel" };
    await vscode.window.withProgress(options, () => this.request("do", { action: "verify" }));
  }

  /** Gives undefined if the program has ended, of which the person is told elsewhere. */
  private async request<T>(method: string, params: object): Promise<T | undefined> {
    try {
      return await this.program.sendRequest<T>(method, { file: this.file, ...params });
    } catch {
      return undefined;
    }
  }
}
