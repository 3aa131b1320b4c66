import type { ISharedCell, ISharedNotebook, SharedCell, YCodeCell as Shared } from "@jupyter/ydoc";
import type { ICellModel } from "@jupyterlab/cells";
import type { IAttachments, IOutput } from "@jupyterlab/nbformat";
import { JSONExt, type PartialJSONValue } from "@lumino/coreutils";
import type { Found, Targets } from "../../common/handles";
import type { Cell, Change, Update } from "../../common/protocol";

const same = (a: unknown, b: unknown): boolean => JSONExt.deepEqual((a ?? null) as PartialJSONValue, (b ?? null) as PartialJSONValue);

export const isCode = (cell: ISharedCell): cell is Shared => cell.cell_type === "code";

/** A cell's id can't be changed in its place. */
export const isRemade = ({ cell, target }: Found<ICellModel, Update>): boolean => !!cell?.id && cell.id !== target.id;

/** Makes a change, which stays out of the person's own undo. */
export function apply(notebook: ISharedNotebook, change: Change, { updates, removals, anchors }: Targets<ICellModel>): void {
  const indexes = new Map(notebook.cells.map((cell, index) => [cell, index]));
  const at = (cell?: ICellModel): number => (cell && indexes.get(cell.sharedModel)) ?? -1;
  const splices = [
    ...removals.map(({ target }) => ({ start: at(target), count: 1, cells: [] })),
    ...updates.filter(isRemade).map(({ target, cell, was, outputs }) => ({
      start: at(target),
      count: 1,
      cells: cell ? [fresh({ ...cell, ...(was === undefined && { source: target.sharedModel.getSource() }) }, target.trusted && !outputs)] : [],
    })),
    ...(change.insert ?? []).map(({ below, cells }) => ({
      start: at(anchors.find(({ handle }) => handle === below)?.target) + 1,
      count: 0,
      cells: cells.map((cell) => fresh(cell, false)),
    })),
  ].sort((a, b) => b.start - a.start || b.count - a.count);

  for (const update of updates) if (!isRemade(update)) updateCell(update);
  notebook.transact(() => {
    for (const { start, count, cells } of splices) {
      if (count > 0) notebook.deleteCellRange(start, start + count);
      if (cells.length > 0) notebook.insertCells(start, cells);
    }
    if (change.nbformat_minor) (notebook as { nbformat_minor: number }).nbformat_minor = change.nbformat_minor;
    for (const key of change.metadata ? Object.keys({ ...notebook.getMetadata(), ...change.metadata }) : []) setEntry(notebook, key, change.metadata?.[key]);
  }, false);
}

/** Outputs from a file can't vouch for themselves, so their scripts don't run. */
function fresh(cell: Cell, trusted: boolean): SharedCell.Cell {
  const metadata = { ...cell.metadata, ...(cell.cell_type === "code" && { trusted: trusted || !cell.outputs?.length }) };
  return { ...cell, metadata } as SharedCell.Cell;
}

function setEntry(owner: Pick<ISharedCell, "getMetadata" | "setMetadata" | "deleteMetadata"> | ISharedNotebook, key: string, value: unknown): void {
  if (value === undefined) owner.deleteMetadata(key);
  else if (!same(owner.getMetadata(key), value)) owner.setMetadata(key, value as PartialJSONValue);
}

function updateCell({ target, splices = [], cell, keys = [], outputs, running }: Found<ICellModel, Update>): void {
  const shared = target.sharedModel;
  shared.transact(() => {
    for (const { at, remove, insert } of splices) shared.updateSource(at, at + remove, insert);
    for (const key of keys) if (key !== "trusted") setEntry(shared, key, cell?.metadata?.[key]);
    if (cell && "setAttachments" in shared && !same(shared.getAttachments(), cell.attachments)) shared.setAttachments(cell.attachments as IAttachments);
  }, false);
  if (cell && outputs && isCode(shared)) showOutputs(target, shared, cell, running);
}

/** Leaves the outputs alone up to the first that differs, so that a picture does not flicker while text streams in below it. */
function showOutputs(target: ICellModel, shared: Shared, { outputs = [], execution_count = null }: Cell, running?: boolean): void {
  const [old, next] = [shared.getOutputs(), outputs.map(joined)];
  const differs = next.findIndex((output, index) => !same(output, old[index]));
  let kept = differs < 0 ? next.length : differs;
  const added = kept === old.length - 1 && "appendStreamOutput" in shared ? growthOf(old[kept], next[kept]) : "";
  if (added) shared.appendStreamOutput(kept++, added);
  else if (kept < old.length && next[kept]?.output_type === "stream") kept = 0; // JupyterLab would join it to whatever is kept
  // JupyterLab's view appends all that is inserted, and joins it to a stream that is about to go. So these are two steps.
  if (kept < old.length) shared.updateOutputs(kept, old.length, []);
  if (kept < next.length || running !== undefined) {
    target.trusted = running !== undefined; // only what has just run, and not what comes from a file or the undo history
    setEntry(shared, "trusted", target.trusted);
  }
  if (kept < next.length) shared.updateOutputs(kept, kept, next.slice(kept));
  if (running !== undefined) shared.executionState = "running"; // which also tells JupyterLab that this text is what ran
  shared.execution_count = execution_count;
  if (!running) shared.executionState = "idle";
}

/** Gives the text that a stream has gained at its end, if that is all that has changed. */
function growthOf(old?: IOutput, next?: IOutput): string {
  const [before, after] = [old?.text, next?.text];
  const grown = old?.name === next?.name && typeof before === "string" && typeof after === "string" && after.startsWith(before);
  return grown && !/[\r\b]/.test(after) ? after.slice(before.length) : "";
}

/** A file has texts as lists of lines, and JupyterLab has them whole. */
function joined(output: NonNullable<Cell["outputs"]>[number]): IOutput {
  const whole = (text: unknown): unknown => (Array.isArray(text) ? text.join("") : text);
  const forms = Object.entries(output.data ?? {}).map(([type, form]): [string, unknown] => [type, /[/+]json$/.test(type) ? form : whole(form)]);
  return { ...output, ...(output.text !== undefined && { text: whole(output.text) }), ...(output.data && { data: Object.fromEntries(forms) }) } as IOutput;
}
