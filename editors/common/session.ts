import type { Action, Change, View } from "./protocol";

/** The connection to `nbkeel editor`. */
export interface Program {
  sendRequest(method: string, params: object): PromiseLike<unknown>;
}

/** What a session needs of a notebook in its editor. */
export interface Host<Cell> {
  file(): string;
  /** Counts the times that cells have come, gone or moved. */
  shifts(): number;
  indexOf(cell: Cell): number;
  /** With idle, no run of nbkeel's can be under way. */
  show(view: View, idle: boolean): void;
  showQueue(): void;
}

/** How often the verdicts of a visible notebook are checked against its files, in milliseconds. */
export const pollInterval = 3000;

/** How long a burst of changes is given to end, in milliseconds. */
const settle = 15;

/** What the extension asks of nbkeel for one notebook: views, and the person's commands in their order. */
export class Session<Cell> {
  /** The cells whose runs have been asked for, and have not begun. */
  readonly queued = new Set<Cell>();
  private queue: Promise<boolean> = Promise.resolve(true);
  private pending = 0;
  private interrupts = 0;
  private changes = 0;
  private viewing = false;

  constructor(
    private readonly host: Host<Cell>,
    private readonly program: Program,
  ) {}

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
      const shifts = this.host.shifts();
      const view = await this.request<View>("view", {});
      if (!view || shifts === this.host.shifts()) return view;
    }
  }

  private async show(): Promise<void> {
    const seen = this.changes;
    const view = await this.view();
    this.viewing = false;
    if (!view) return;
    this.host.show(view, seen === this.changes && !view.busy && this.pending === 0);
    if (seen !== this.changes) this.refresh();
  }

  /** Names cells in a way that holds while a run waits for the kernel or for an answer. */
  private async idsOf(cells: Cell[]): Promise<string[]> {
    const view = cells.length > 0 ? await this.view() : undefined;
    return cells.flatMap((cell) => view?.marks?.[this.host.indexOf(cell)]?.id ?? []);
  }

  /** Queues a command. As in Jupyter, a failure or an interrupt drops those that wait. */
  async enqueue(action: Action, cells: Cell[] = []): Promise<void> {
    const before = this.pending++ === 0 ? Promise.resolve(true) : this.queue;
    const interrupts = this.interrupts;
    for (const cell of cells) this.queued.add(cell);
    this.host.showQueue();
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
    this.beginNewQueue();
    await this.request("do", { action, python });
    this.refresh();
  }

  /** Notes a change that is to be shown. The person sees a run's error before the command has ended. */
  noteChange({ update = [] }: Change): void {
    if (update.some(({ running, cell }) => running === false && cell?.outputs?.some((output) => output.output_type === "error"))) this.beginNewQueue();
  }

  /** What is asked for from now on waits for the earlier commands, and is not dropped with them. */
  private beginNewQueue(): void {
    this.queue = this.queue.then(() => true);
  }

  async verify(): Promise<void> {
    await this.request("do", { action: "verify" });
  }

  /** Ends once nbkeel is in the kernel that a Jupyter server has for the notebook, or can't get there. */
  async join(): Promise<void> {
    await this.request("join", {});
  }

  /** Gives undefined if the program has ended, of which the person is told elsewhere. */
  private async request<T>(method: string, params: object): Promise<T | undefined> {
    try {
      return (await this.program.sendRequest(method, { file: this.host.file(), ...params })) as T;
    } catch {
      return undefined;
    }
  }
}
