// When a request leaves the page, the person is told if the answer was not theirs, and the cards that
// move up take no click for a moment: it would have been meant for the one that was there.
{
  let shown = new Map();
  const answered = new Set();
  const look = () => {
    const cards = [...document.querySelectorAll(".approval, #requests .gate")];
    const now = new Map(cards.map((card) => [card.id, card.querySelector("h3, .question")?.textContent ?? ""]));
    const gone = [...shown].filter(([id]) => !now.has(id));
    for (const [id, asks] of gone) if (!answered.has(id)) nbkeel.say(`Answered elsewhere, or taken back: ${asks.slice(0, 200)}`, "warn", "elsewhere");
    if (gone.length) for (const card of cards) card.animate({ opacity: [0.4, 1], pointerEvents: ["none", "none"] }, 700);
    shown = now;
  };
  addEventListener("submit", (event) => answered.add(event.target.closest(".approval, .gate")?.id));
  addEventListener("DOMContentLoaded", look);
  addEventListener("nbkeel:shown", look);
}
