import type { Place } from "./drafts";
import { refresh } from "./live";
import { track } from "./pending";

export type Picked = { cell: string } | { variable: string } | null;

/** The stretch of cells: so many from an index, or a screenful at a cell. */
type Stretch = { from: number; count: number } | { at: string };

const placeNames = ["edit", "rev", "after", "before"];

/**
 * All that a notebook's page is showing. The stretch and the editor are the server's to draw, so they are kept in the address
 * at which the page asks for itself, and nowhere else. Each change is followed by a call of draw.
 */
export class State {
  #picked: Picked = null;

  constructor(private readonly page: HTMLElement, private readonly draw: () => void) {}

  get picked(): Picked {
    return this.#picked;
  }

  get pickedCell(): string | undefined {
    return this.#picked && "cell" in this.#picked ? this.#picked.cell : undefined;
  }

  get stretch(): { from: number; count: number } {
    const query = this.address().searchParams;
    return { from: Number(query.get("from")), count: Number(query.get("count")) };
  }

  get editor(): Place | null {
    return placeIn(this.address());
  }

  pick(picked: Picked): void {
    if (JSON.stringify(picked) === JSON.stringify(this.#picked)) return;
    this.#picked = picked;
    this.draw();
  }

  /** Ends when the page shows the change. */
  change({ stretch, editor }: { stretch?: Stretch; editor?: Place | null }): Promise<void> {
    const url = this.address();
    for (const name of [...(stretch ? ["from", "count", "at"] : []), ...(editor === undefined ? [] : placeNames)]) url.searchParams.delete(name);
    for (const [name, value] of Object.entries({ ...stretch, ...editor })) url.searchParams.set(name, String(value));
    this.page.dataset.live = url.pathname + url.search;
    this.draw();
    return track(refresh(this.page));
  }

  private address(): URL {
    return new URL(this.page.dataset.live ?? "", location.href);
  }
}

export function placeIn(url: URL): Place | null {
  const given = [...url.searchParams].filter(([name]) => placeNames.includes(name));
  return given.length > 0 ? Object.fromEntries(given) : null;
}
