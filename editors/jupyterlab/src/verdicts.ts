import type { Cell, ICellModel } from "@jupyterlab/cells";
import type { NotebookPanel } from "@jupyterlab/notebook";
import { Widget } from "@lumino/widgets";
import type { Finding, Mark, View } from "../../common/protocol";
import type { Session } from "../../common/session";
import { element, verify } from "./dialogs";
import { underline } from "./findings";

/** What stands on a cell. Its cause is a cell and no index, as cells may move before the next view. */
interface Shown {
  mark?: Mark;
  culprit?: ICellModel;
  findings: Finding[];
}

/** Draws views in one panel: a mark above each cell, findings on their lines, and a bar with the count and the commands. */
export class Verdicts {
  private readonly bar = new Widget();
  private readonly shown = new WeakMap<Cell, Shown>();
  private readonly drawn = new WeakMap<Cell, string>();

  constructor(
    private readonly panel: NotebookPanel,
    private readonly session: Session<ICellModel>,
  ) {
    this.bar.addClass("nbkeel-bar");
    panel.contentHeader.addWidget(this.bar); // the toolbar has no room, and would hide the kernel's name
  }

  /** With no view, it takes all marks away: an old one could mislead. */
  show(view?: View): void {
    const { widgets } = this.panel.content;
    for (const [index, cell] of widgets.entries()) {
      const mark = view?.marks?.[index];
      const waiting = this.shown.has(cell) && cell.isPlaceholder();
      this.shown.set(cell, { mark, culprit: widgets[mark?.cause ?? -1]?.model, findings: view?.findings?.filter((finding) => finding.index === index) ?? [] });
      if (!cell.isPlaceholder()) this.draw(cell);
      else if (!waiting) void cell.ready.then(this.draw.bind(this, cell));
    }
    this.drawBar(view);
  }

  private drawBar(view?: View): void {
    const { session } = this;
    const parts = [
      Object.assign(element("span", "", `nbkeel: ${view?.count ?? "not connected"}`), { title: view?.problem ?? "" }),
      ...(view?.plan ? [button(`Run ${view.plan}`, "Run what is stale", () => session.enqueue("runStale"))] : []),
      element("span", "nbkeel-space"),
      ...(view ? [button("Undo run", "Undo the last run or agent's edit, in the kernel too", () => session.enqueue("undo"))] : []),
      ...(view ? [button("Verify", "Run all in a clean kernel, and compare", () => verify(session))] : []),
    ];
    if (parts.map((part) => part.textContent).join("") !== this.bar.node.textContent) this.bar.node.replaceChildren(...parts);
  }

  showQueue(): void {
    for (const cell of this.session.queued) {
      const widget = this.panel.content.widgets.find(({ model }) => model === cell);
      if (widget) this.draw(widget);
    }
  }

  private draw(cell: Cell): void {
    const { mark, findings = [] } = this.shown.get(cell) ?? {};
    const note = this.session.queued.has(cell.model) ? "queued" : mark?.credit;
    const key = JSON.stringify([mark?.state, mark?.reasons, note, findings]);
    if (cell.isDisposed || key === this.drawn.get(cell)) return;
    this.drawn.set(cell, key);
    underline(cell, findings);
    const bar = element("div", "nbkeel-mark");
    if (mark?.state) {
      const reasons = [mark.state, ...(mark.reasons ?? []), ...(mark.cause === undefined ? [] : ["Click to go to the cause."])].join("\n");
      const state = button(mark.state === "fresh" ? "✓" : mark.state, reasons, this.reveal.bind(this, cell));
      state.dataset.state = mark.state;
      bar.append(state);
    }
    if (note) bar.append(element("span", "nbkeel-credit", note));
    if (mark?.state && cell.model.type === "code") bar.append(button("run with what it needs", "Run this cell with what it needs", () => this.session.enqueue("runNeeded", [cell.model])));
    cell.node.querySelector(".jp-CellHeader")?.replaceChildren(bar);
  }

  private reveal(cell: Cell): void {
    const { content } = this.panel;
    const index = content.widgets.findIndex(({ model }) => model === this.shown.get(cell)?.culprit);
    if (index < 0) return;
    content.deselectAll();
    content.activeCellIndex = index;
    void content.scrollToItem(index);
  }
}

function button(text: string, title: string, click: () => unknown): HTMLButtonElement {
  const leaveKeyboard = (event: MouseEvent): void => {
    event.preventDefault();
    event.stopPropagation();
  };
  return Object.assign(element("button", "nbkeel-button", text), { title, ariaLabel: title, onclick: click, onmousedown: leaveKeyboard });
}
