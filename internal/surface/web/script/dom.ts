// What the other modules share: finding and making elements, and the events that they tell each other of.

declare global {
  interface GlobalEventHandlersEventMap {
    /** A live element is about to be updated, or has been. */
    "nbkeel:showing": Event;
    "nbkeel:shown": Event;
    /** A form has been accepted. The detail is the part of this page that the server points to, such as #cell-a41f, or "". */
    "nbkeel:sent": CustomEvent<string>;
  }
}

export function one(selector: string, root: ParentNode = document): HTMLElement | null {
  return root.querySelector<HTMLElement>(selector);
}

export function all(selector: string, root: ParentNode = document): HTMLElement[] {
  return [...root.querySelectorAll<HTMLElement>(selector)];
}

/** The nearest element round an event's target that fits the selector. */
export function within(event: Event, selector: string): HTMLElement | null {
  return event.target instanceof Element ? event.target.closest<HTMLElement>(selector) : null;
}

export function make<Tag extends keyof HTMLElementTagNameMap>(tag: Tag, properties: Partial<HTMLElementTagNameMap[Tag]>): HTMLElementTagNameMap[Tag] {
  return Object.assign(document.createElement(tag), properties);
}

/** The browser's storage may be turned off or full. This then gives undefined. */
export function stored<Result>(use: () => Result): Result | undefined {
  try {
    return use();
  } catch {
    return undefined;
  }
}
