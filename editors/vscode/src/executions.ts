import * as vscode from "vscode";
import { toOutput } from "./nbformat";
import type { Cell } from "../../common/protocol";

/** Shows nbkeel's runs in one notebook, whoever started them. VS Code allows that only while its kernel is picked. */
export class Executions {
  picked = false;
  private readonly open = new Map<vscode.NotebookCell, vscode.NotebookCellExecution>();

  constructor(private readonly controller: vscode.NotebookController) {}

  /** Gives a cell outputs, and leaves it running. */
  async show(cell: vscode.NotebookCell, { outputs = [] }: Cell, ran: boolean): Promise<void> {
    let execution = this.open.get(cell);
    if (!execution) {
      execution = this.controller.createNotebookCellExecution(cell);
      this.open.set(cell, execution);
      execution.start(ran ? Date.now() : undefined);
    }
    await execution.replaceOutput(outputs.map(toOutput));
  }

  end(cell: vscode.NotebookCell, { outputs = [], execution_count }: Cell, ran: boolean): void {
    const execution = this.open.get(cell);
    if (!execution) return;
    this.open.delete(cell);
    execution.executionOrder = execution_count ?? undefined;
    if (ran) execution.end(!outputs.some((output) => output.output_type === "error"), Date.now());
    else execution.end(undefined);
  }

  /** Is for runs whose end will never be told, as when the daemon has died. */
  abandon(): void {
    for (const execution of this.open.values()) execution.end(undefined);
    this.open.clear();
  }
}
