import { shield } from "./clicks";
import { all, one, within } from "./dom";
import { say } from "./messages";

/** When a request leaves the page, the person is told if the answer was not theirs, and the cards that move up are shielded. */
export function watchApprovals(): void {
  const cards = (): HTMLElement[] => all(".approval[id], #requests .gate[id]");
  const answered = new WeakSet<Element>();
  let before: HTMLElement[] = [];
  addEventListener("submit", (event) => {
    answered.add(within(event, ".approval, .gate") ?? document.body);
    if (within(event, ".gate")) all(".gate .answers").forEach(shield); // a touch screen may not count its taps
  });
  addEventListener("nbkeel:showing", () => (before = cards()));
  addEventListener("nbkeel:shown", () => {
    const gone = before.filter((card) => !card.isConnected); // one that holds typed text stays, and tells of it itself
    for (const card of gone.filter((each) => !answered.has(each))) {
      say(`Answered elsewhere, or taken back: ${one("h3, .question", card)?.textContent.slice(0, 200) ?? ""}`, "warn", "elsewhere");
    }
    if (gone.length > 0) cards().forEach(shield);
  });
}
