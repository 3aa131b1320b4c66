import { all, stored } from "./dom";
import { headers, refresh } from "./live";
import { failureOf, say } from "./messages";
import { track } from "./pending";
import { clear, release } from "./typed";

/** Sends forms without leaving the page. After a failure, what was typed is still there. */
export function sendForms(): void {
  addEventListener("DOMContentLoaded", () => {
    stored(() => {
      say(sessionStorage.getItem("said") ?? "");
      sessionStorage.removeItem("said");
    });
  });
  addEventListener("submit", (event) => {
    const form = event.target as HTMLFormElement;
    if (form.getAttribute("method") !== "post" || form.hasAttribute("data-plain")) return;
    event.preventDefault();
    const question = event.submitter?.dataset.confirm ?? form.dataset.confirm;
    if (form.hasAttribute("aria-busy") || form.closest("[data-gone]") || (question && !confirm(question))) return;
    form.setAttribute("aria-busy", "true");
    void track(send(form, event.submitter).finally(() => { form.removeAttribute("aria-busy"); }));
  });
}

async function send(form: HTMLFormElement, button: HTMLElement | null): Promise<void> {
  const body = new URLSearchParams([...new FormData(form, button)] as string[][]);
  say("");
  const reply = await post(button?.getAttribute("formaction") ?? form.getAttribute("action") ?? "", body);
  if (!reply) return;
  const target = new URL(reply.go, location.href);
  if (target.pathname + target.search !== location.pathname + location.search) {
    stored(() => { sessionStorage.setItem("said", reply.say); });
    release(form);
    location.assign(target);
    return;
  }
  clear(form, body);
  say(reply.say);
  form.dispatchEvent(new CustomEvent("nbkeel:sent", { bubbles: true, detail: target.hash }));
  const own = form.closest("[data-live]");
  await Promise.all(all("[data-live]").map((element) => {
    const shown = track(refresh(element));
    return own && own !== element ? Promise.resolve() : shown; // a chat is free again before the notebook beside it has loaded
  }));
}

/** Says why if there is no reply. */
async function post(url: string, body: URLSearchParams): Promise<{ go: string; say: string } | undefined> {
  try {
    const answer = await fetch(url, { method: "POST", body, headers });
    if (answer.ok) return (await answer.json()) as { go: string; say: string };
    say(failureOf(answer, await answer.text()), "bad");
  } catch {
    say("The server did not answer, so this may not have been done. What you typed is still here.", "bad");
  }
  return undefined;
}
