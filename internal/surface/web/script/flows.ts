import { one } from "./dom";
import { headers } from "./live";

export function startFlows(): void {
  if (one("#flow")) followVariables();
  numberLines();
}

/** A flow's estimate follows the variables in its run form. */
function followVariables(): void {
  let asked: string | undefined;
  let timer: number | undefined;
  const estimate = async (): Promise<void> => {
    const form = document.querySelector<HTMLFormElement>("#flow #start");
    const body = form && new URLSearchParams([...new FormData(form)] as string[][]);
    if (!body || String(body) === asked) return;
    const mine = (asked = String(body));
    const text = await fetch("/flows/estimate", { method: "POST", body, headers }).then((answer) => (answer.ok ? answer.text() : null)).catch(() => null);
    if (mine !== asked) return;
    if (text === null) asked = undefined;
    const shown = one("#estimate");
    if (shown && shown.textContent !== text) shown.textContent = text ?? "The server gave no estimate for these values.";
  };
  for (const name of ["input", "nbkeel:shown"]) {
    addEventListener(name, () => {
      clearTimeout(timer);
      timer = setTimeout(() => void estimate(), 250);
    });
  }
}

/** A flow's mistakes are told by their lines, which a text area does not number. */
function numberLines(): void {
  const [field, shown] = [document.querySelector<HTMLTextAreaElement>("#flow-editor textarea"), one("#flow-line")];
  if (!field || !shown) return;
  document.addEventListener("selectionchange", () => {
    shown.textContent = `Line ${String(field.value.slice(0, field.selectionStart).split("\n").length)}`;
  });
}
