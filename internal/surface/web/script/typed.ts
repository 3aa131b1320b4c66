// Text that a person has typed is taken away only by that person.

import { all, make } from "./dom";

type Field = HTMLInputElement | HTMLTextAreaElement;

const touched = new WeakSet<EventTarget>();
addEventListener("input", ({ target }) => target && touched.add(target), true);

/** The fields that hold something unsent. One with data-draft is kept in another way. */
function typedIn(root: Element): Field[] {
  const fields = all("textarea:not([data-draft]), input:not([type=checkbox], [type=radio], [type=hidden])", root) as Field[];
  return fields.filter((field) => touched.has(field) && field.value.trim() !== "" && field.value !== field.defaultValue);
}

/** The browser asks before it leaves a page with an unsent text of some length, such as a message or a flow. */
export function guardTyped(): void {
  addEventListener("submit", (event) => {
    if (!event.defaultPrevented) release(event.target as HTMLFormElement);
  });
  addEventListener("beforeunload", (event) => {
    if (typedIn(document.body).some((field) => field.matches("textarea:not([aria-busy] *)"))) event.preventDefault();
  });
}

/** A form has been sent, and the page is about to be left. */
export function release(form: HTMLFormElement): void {
  for (const field of typedIn(form.closest(".approval, .gate") ?? form)) touched.delete(field);
}

export function isGone(node: Node): boolean {
  return node instanceof Element && node.hasAttribute("data-gone");
}

/** Removes what the server no longer shows. If that holds typed text it stays, with the reason and with its buttons off. */
export function retire(node: ChildNode): void {
  if (!(node instanceof HTMLElement) || typedIn(node).length === 0) {
    node.remove();
    return;
  }
  for (const element of [node, ...all("[id]", node)]) element.removeAttribute("id");
  for (const button of node.querySelectorAll("button")) button.disabled = true;
  const reason = node.matches(".approval, .gate")
    ? "This no longer waits: it was answered elsewhere, or taken back."
    : "This has changed or gone since you began.";
  const note = make("div", { className: "note warn row gone", role: "alert", textContent: `${reason} What you typed was not sent, and is still here.` });
  note.append(make("button", { type: "button", textContent: "Dismiss", onclick: () => { node.remove(); } }));
  node.dataset.gone = "";
  node.append(note); // beside the typed text, which comes last
}

/** Empties a form that has been accepted, and the other answers to the same question. What was typed after sending stays. */
export function clear(form: HTMLFormElement, sent: URLSearchParams): void {
  const later = typedIn(form).filter((field) => field.value !== sent.get(field.name)).map((field) => [field, field.value] as const);
  for (const each of form.closest(".approval, .gate")?.querySelectorAll("form") ?? [form]) each.reset();
  for (const [field, value] of later) field.value = value;
  form.closest("details")?.removeAttribute("open");
  if (later.length === 0) form.closest("[data-gone]")?.remove();
}
