// A click goes to what the person saw when they aimed, or nowhere.

import { all, within } from "./dom";

/** Lets an element that has just come under the pointer take no click for a moment. */
export function shield(element: Element): void {
  element.animate({ opacity: [0.4, 1], pointerEvents: ["none", "none"] }, 700);
}

export function stopStrayClicks(): void {
  const sends = (event: Event): boolean => within(event, "button:not([type=button])") !== null;
  addEventListener("click", (event) => {
    if (event.detail > 1 && sends(event)) event.preventDefault(); // the rest of a double click
  }, true);
  addEventListener("keydown", (event) => {
    if (event.repeat && event.key === "Enter" && sends(event)) event.preventDefault();
  }, true);

  let before: HTMLElement[] = []; // Stop takes the place of Send, and Interrupt may take that of Run
  addEventListener("nbkeel:showing", () => (before = all("button.danger")));
  addEventListener("nbkeel:shown", () => { all("button.danger").filter((button) => !before.includes(button)).forEach(shield); });
}
