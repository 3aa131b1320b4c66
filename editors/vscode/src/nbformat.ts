// Cells and outputs between a file's form and VS Code's. What is made here must be saved rightly by VS Code's own
// ipynb support, which has no API for this.

import * as vscode from "vscode";
import type { Cell, Json, Output } from "../../common/protocol";

const Item = vscode.NotebookCellOutputItem;
const stdout = Item.stdout("").mime;
const stderr = Item.stderr("").mime;
const error = Item.error(new Error()).mime;

/** What VS Code keeps of a cell besides its source and outputs. */
type CellMetadata = Pick<Cell, "id" | "metadata" | "attachments" | "execution_count">;

interface OutputMetadata {
  outputType?: string;
  executionCount?: number | null;
  metadata?: Json;
  originalError?: Output;
}

const joined = (text: unknown): string => (Array.isArray(text) ? text.join("") : String(text));
const decoded = (item: vscode.NotebookCellOutputItem): string => Buffer.from(item.data).toString();
const isBinary = (mime: string): boolean => mime.startsWith("image/") && mime !== "image/svg+xml";
const isJson = (mime: string): boolean => /^application\/(.*[+.])?json$/.test(mime);

function toItem(mime: string, form: unknown): vscode.NotebookCellOutputItem {
  if (isJson(mime) || (typeof form === "object" && !Array.isArray(form))) return Item.text(JSON.stringify(form), mime);
  return isBinary(mime) ? new Item(Buffer.from(joined(form), "base64"), mime) : Item.text(joined(form), mime);
}

function fromItem(item: vscode.NotebookCellOutputItem): unknown {
  if (isBinary(item.mime)) return Buffer.from(item.data).toString("base64");
  try {
    return isJson(item.mime) ? JSON.parse(decoded(item)) : decoded(item);
  } catch {
    return decoded(item); // VS Code drops the quotes of a form that is a JSON string
  }
}

export function toOutput(output: Output): vscode.NotebookCellOutput {
  const metadata: OutputMetadata = { outputType: output.output_type };
  if (output.output_type === "stream") {
    return new vscode.NotebookCellOutput([Item.text(joined(output.text), output.name === "stderr" ? stderr : stdout)], metadata);
  }
  if (output.output_type === "error") {
    const item = Item.error({ name: output.ename ?? "", message: output.evalue ?? "", stack: output.traceback?.join("\n") });
    return new vscode.NotebookCellOutput([item], { ...metadata, originalError: output });
  }
  const items = Object.entries(output.data ?? {}).map(([mime, form]) => toItem(mime, form));
  items.sort((a, b) => Number(a.mime === "text/plain") - Number(b.mime === "text/plain"));
  return new vscode.NotebookCellOutput(items, { ...metadata, executionCount: output.execution_count, metadata: output.metadata ?? {} });
}

function fromOutput(output: vscode.NotebookCellOutput): Output {
  const metadata: OutputMetadata = output.metadata ?? {};
  const [first] = output.items;
  if (first?.mime === stdout || first?.mime === stderr) {
    return { output_type: "stream", name: first.mime === stderr ? "stderr" : "stdout", text: output.items.map(decoded).join("") };
  }
  if (first?.mime === error) {
    const { name, message, stack } = JSON.parse(decoded(first)) as Error;
    return { output_type: "error", ename: name, evalue: message, traceback: metadata.originalError?.traceback ?? stack?.split("\n") ?? [] };
  }
  const data = Object.fromEntries(output.items.map((item) => [item.mime, fromItem(item)]));
  const shown = { output_type: "display_data", data, metadata: metadata.metadata ?? {} };
  if (metadata.outputType !== "execute_result") return shown;
  return { ...shown, output_type: "execute_result", execution_count: metadata.executionCount ?? null };
}

export function toMetadata({ id, metadata = {}, attachments, execution_count }: Cell): Json {
  return { metadata, ...(id && { id }), ...(attachments && { attachments }), ...(execution_count !== undefined && { execution_count }) };
}

export function toCell(cell: Cell, language: string): vscode.NotebookCellData {
  const markdown = cell.cell_type === "markdown";
  const kind = markdown ? vscode.NotebookCellKind.Markup : vscode.NotebookCellKind.Code;
  const data = new vscode.NotebookCellData(kind, joined(cell.source), cell.cell_type === "code" ? language : cell.cell_type);
  data.metadata = toMetadata(cell);
  data.outputs = (cell.outputs ?? []).map(toOutput);
  data.executionSummary = { executionOrder: cell.execution_count ?? undefined };
  return data;
}

export function fromCell(cell: vscode.NotebookCell): Cell {
  const { id, metadata = {}, attachments, execution_count } = cell.metadata as CellMetadata;
  const common = { id, metadata, source: cell.document.getText() };
  if (cell.kind === vscode.NotebookCellKind.Markup) return { cell_type: "markdown", ...common, attachments };
  if (cell.document.languageId === "raw") return { cell_type: "raw", ...common, attachments };
  const count = execution_count ?? cell.executionSummary?.executionOrder ?? null;
  return { cell_type: "code", ...common, execution_count: count, outputs: cell.outputs.map(fromOutput) };
}

export function fromNotebook(notebook: vscode.NotebookDocument): Json {
  const { metadata = {}, nbformat = 4, nbformat_minor = 2 } = notebook.metadata as { metadata?: Json; nbformat?: number; nbformat_minor?: number };
  return { cells: notebook.getCells().map(fromCell), metadata, nbformat, nbformat_minor };
}

/** The language for a new code cell. */
export function languageOf(notebook: vscode.NotebookDocument): string {
  const { metadata } = notebook.metadata as { metadata?: { language_info?: { name?: string } } };
  return metadata?.language_info?.name?.toLowerCase() ?? "python";
}
