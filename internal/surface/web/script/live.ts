// Elements with data-live ask for themselves again. That needs no memory on the server, so a page that was cut off just goes on.

import { all, one } from "./dom";
import { failureOf, say } from "./messages";
import { morph } from "./morph";

export const headers = { "Nbkeel-Page": "1" };

interface Live {
  asked: number;
  /** The latest request, while it is under way. An earlier one is never shown. */
  request?: Promise<void>;
  url?: string;
  /** The ETag of what is shown, as long as the address stays the same. */
  tag: string;
  trouble: string;
}

const states = new WeakMap<Element, Live>();

function stateOf(element: Element): Live {
  const state = states.get(element) ?? { asked: Date.now(), tag: "", trouble: "" };
  states.set(element, state);
  return state;
}

export function poll(): void {
  setInterval(() => {
    for (const element of all("[data-live]")) {
      const { request, asked } = stateOf(element);
      const every = Math.max(Number(element.dataset.every ?? 1000), document.hidden ? 10000 : 0);
      if (!request && Date.now() - asked >= every) void refresh(element);
    }
  }, 100);
}

/** Ends when the element is up to date, or can't be brought there. */
export async function refresh(element: HTMLElement): Promise<void> {
  const state = stateOf(element);
  const url = new URL(element.dataset.live ?? "", location.href).href;
  if (url !== state.url) Object.assign(state, { url, tag: "" });
  const request = ask(url, state.tag).then(({ html, tag = state.tag, trouble }) => {
    if (state.request !== request) return;
    Object.assign(state, { request: undefined, tag, trouble });
    tellTrouble();
    if (html !== undefined) show(element, html);
  });
  Object.assign(state, { request, asked: Date.now() });
  await request;
  while (state.request && state.request !== request) await state.request;
}

export function isCutOff(element: Element): boolean {
  return stateOf(element).trouble !== "";
}

async function ask(url: string, tag: string): Promise<{ html?: string; tag?: string; trouble: string }> {
  try {
    const answer = await fetch(url, { headers: { ...headers, "If-None-Match": tag }, signal: AbortSignal.timeout(30000) });
    const text = await answer.text();
    if (answer.ok) return { html: text, tag: answer.headers.get("ETag") ?? "", trouble: "" };
    return { trouble: answer.status === 304 ? "" : failureOf(answer, text) };
  } catch {
    return { trouble: "The server does not answer. This page catches up when it is back." };
  }
}

function tellTrouble(): void {
  const trouble = all("[data-live]").map((element) => stateOf(element).trouble).find(Boolean);
  const text = trouble ? `What you see may be out of date. ${trouble}` : "";
  if (text !== (one("#offline")?.textContent ?? "")) say(text, "warn", "offline");
}

function show(element: HTMLElement, html: string): void {
  const page = new DOMParser().parseFromString(html, "text/html");
  const next = page.getElementById(element.id);
  if (!next) return;
  element.dispatchEvent(new Event("nbkeel:showing", { bubbles: true }));
  morph(element, next);
  const [nav, nextNav] = [one("#nav"), one("#nav", page)];
  if (element.id === "main" && nav && nextNav) {
    document.title = page.title;
    morph(nav, nextNav);
  }
  element.dispatchEvent(new Event("nbkeel:shown", { bubbles: true }));
}
