// The cells that the notebook's page holds now, and the marks that the browser puts on them.

import { all, make, one } from "./dom";
import { type Draft, keyOf, type Place } from "./drafts";
import { headers } from "./live";
import type { Picked } from "./state";

export function cells(): HTMLElement[] {
  return all("#cells > .nb-cell");
}

export function idOf(cell: Element): string {
  return cell.id.slice("cell-".length);
}

export function cellWith(id: string | undefined): HTMLElement | undefined {
  return cells().find((cell) => idOf(cell) === id);
}

/** The cell that a link such as #cell-a41f points to. */
export function idInHash(hash: string): string | undefined {
  return hash.startsWith("#cell-") ? decodeURIComponent(hash.slice("#cell-".length)) : undefined;
}

let traced = { asked: 0, html: "" };

/** Marks what is picked at once, and what it depends on and feeds when the server has told. */
export async function drawLineage(notebookURL: string, picked: Picked): Promise<void> {
  const asked = ++traced.asked;
  markTies(picked);
  const url = `${notebookURL.replace("/nb/", "/lineage/")}?${new URLSearchParams(picked ?? {}).toString()}`;
  const html = picked ? await fetch(url, { headers }).then((answer) => (answer.ok ? answer.text() : "")).catch(() => "") : "";
  const lineage = one("#lineage");
  if (asked !== traced.asked || html === traced.html || !lineage) return;
  traced = { asked, html };
  lineage.innerHTML = html; // the server's own template
  markTies(picked);
}

function markTies(picked: Picked): void {
  const { cell: id, variable }: { cell?: string; variable?: string } = picked ?? {};
  const ties = new Map(all("#lineage a").map((link) => [link.dataset.index, link.closest("[data-tie]")?.getAttribute("data-tie")]));
  for (const cell of cells()) {
    const tie = idOf(cell) === id ? "picked" : ties.get(cell.dataset.index);
    if (tie) cell.dataset.tie = tie;
    else delete cell.dataset.tie;
  }
  for (const button of all("[data-variable]")) button.ariaPressed = String(button.dataset.variable === variable);
}

/** Lists the drafts that are not in the editor, so that none is out of reach when its cell has gone. */
export function drawDrafts(drafts: Draft[], open: (place: Place) => void): void {
  for (const cell of cells()) cell.toggleAttribute("data-drafted", drafts.some(({ place }) => place.edit === idOf(cell)));
  const list = one("#drafts");
  const listed = drafts.map(({ place, time }) => keyOf(place) + String(time)).join();
  if (!list || list.dataset.listed === listed) return;
  list.dataset.listed = listed;
  list.hidden = drafts.length === 0;
  list.replaceChildren("Not saved:", ...drafts.map(({ place, text }) => {
    return make("button", { type: "button", textContent: text.trim().slice(0, 60) || "(empty)", onclick: () => { open(place); } });
  }));
}
