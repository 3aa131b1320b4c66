import { stored } from "./dom";
import { say } from "./messages";

/** Where an editor is, as the page's address says it: in a cell as that was at some rev, or beside one. After "" is the end. */
export type Place = Partial<Record<"edit" | "rev" | "after" | "before", string>>;

export interface Draft {
  place: Place;
  text: string;
  type: string;
  time: number;
}

export function keyOf({ edit, after, before }: Place): string {
  return JSON.stringify([edit, after, before]);
}

/** One notebook's unsaved texts. They are in the browser's storage, each on its own so that tabs don't overwrite each other's. */
export class Drafts {
  /** Those that the storage has refused. */
  private readonly unstored = new Map<string, Draft>();

  constructor(private readonly scope: string) {
    addEventListener("beforeunload", (event) => {
      if (this.unstored.size > 0) event.preventDefault();
    });
  }

  /** The latest first. */
  list(): Draft[] {
    const names = (stored(() => Object.keys(localStorage)) ?? []).filter((name) => name.startsWith(`draft ${this.scope} `));
    return [...new Set([...names, ...this.unstored.keys()])].flatMap((name) => this.read(name) ?? []).sort((a, b) => b.time - a.time);
  }

  get(place: Place): Draft | undefined {
    return this.read(this.nameOf(place));
  }

  put(draft: Draft): void {
    const name = this.nameOf(draft.place);
    try {
      localStorage.setItem(name, JSON.stringify(draft));
      this.unstored.delete(name);
    } catch {
      if (!this.unstored.has(name)) say("The browser does not store this text, so save it before you leave the page.", "warn");
      this.unstored.set(name, draft);
    }
  }

  delete(place: Place): void {
    this.unstored.delete(this.nameOf(place));
    stored(() => { localStorage.removeItem(this.nameOf(place)); });
  }

  private nameOf(place: Place): string {
    return `draft ${this.scope} ${keyOf(place)}`;
  }

  private read(name: string): Draft | undefined {
    return this.unstored.get(name) ?? stored(() => JSON.parse(localStorage.getItem(name) ?? "") as Draft);
  }
}
