import { all, one, within } from "./dom";
import { say } from "./messages";

/** Reports whether a key was pressed where it is text. */
export function inField(event: KeyboardEvent): boolean {
  return within(event, "input:not([type=radio], [type=checkbox]), textarea, select, [contenteditable]") !== null;
}

export function isPlain(event: KeyboardEvent): boolean {
  return !event.ctrlKey && !event.metaKey && !event.altKey && !event.isComposing;
}

/** Uses the control that has a key as its data-key, and reports whether there is one. */
export function press(key: string): boolean {
  const control = all("[data-key]").find((each) => each.dataset.key === key);
  if (control?.matches("input, textarea")) control.focus();
  else control?.click();
  return control !== undefined;
}

/** Takes the keys that every page has, unless the page has taken them first. */
export function takeKeys(): void {
  addEventListener("keydown", (event) => {
    const form = within(event, "input, textarea, select")?.closest("form");
    if (event.key === "Escape") {
      say("");
    } else if (event.defaultPrevented) {
      return;
    } else if (form && event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
      event.preventDefault();
      form.requestSubmit(one("button.primary", form));
    } else if (!inField(event) && isPlain(event) && press(event.key)) {
      event.preventDefault();
    }
  });
}
