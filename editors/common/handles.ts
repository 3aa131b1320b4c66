import type { Change, Update } from "./protocol";

export type Found<Cell, Part> = Part & { target: Cell };

/** The cells that a change is about. */
export interface Targets<Cell> {
  updates: Found<Cell, Update>[];
  removals: Found<Cell, object>[];
  /** Those below which cells are added. */
  anchors: Found<Cell, { handle: number }>[];
}

/** Numbers an editor's cells, so that a change finds them wherever they have moved. */
export class Handles<Cell extends object> {
  private readonly numbers = new WeakMap<Cell, number>();
  private last = 0;

  constructor(
    private readonly cells: () => readonly Cell[],
    private readonly sourceOf: (cell: Cell) => string,
  ) {}

  all(): number[] {
    return this.cells().map((cell) => {
      const handle = this.numbers.get(cell) ?? ++this.last;
      this.numbers.set(cell, handle);
      return handle;
    });
  }

  /** Gives undefined if one of the cells has gone, or has other text now. */
  targets({ update = [], remove = [], insert = [] }: Change): Targets<Cell> | undefined {
    const cells = new Map(this.cells().map((cell) => [this.numbers.get(cell), cell]));
    const find = <Part extends { handle: number; was?: string }>(parts: Part[]): Found<Cell, Part>[] | undefined => {
      const found = parts.flatMap((part) => {
        const target = cells.get(part.handle);
        return target && (part.was === undefined || part.was === this.sourceOf(target)) ? [{ ...part, target }] : [];
      });
      return found.length === parts.length ? found : undefined;
    };
    const [updates, removals] = [find(update), find(remove)];
    const anchors = find(insert.filter(({ below }) => below > 0).map(({ below }) => ({ handle: below })));
    return updates && removals && anchors && { updates, removals, anchors };
  }
}
