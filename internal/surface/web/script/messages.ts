import { make, one } from "./dom";

/** Shows a message until it is clicked, or another with its id takes its place. One of no kind also goes by itself. */
export function say(text: string, kind: "" | "warn" | "bad" = "", id = "said"): void {
  document.getElementById(id)?.remove();
  if (!text) return;
  const note = make("div", { id, className: `note ${kind}`, textContent: text });
  const dismiss = (): void => { note.remove(); };
  note.addEventListener("click", dismiss);
  one("#messages")?.append(note);
  if (!kind) setTimeout(dismiss, 6000);
}

/** Puts an answer that is an error into words. */
export function failureOf(answer: Response, text: string): string {
  try {
    const { message, hint } = (JSON.parse(text) as { error: { message: string; hint: string } }).error;
    return `${message}\n${hint}`;
  } catch {
    return `The server answered ${String(answer.status)}.`;
  }
}
