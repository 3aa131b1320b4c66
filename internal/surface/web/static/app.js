"use strict";
// Pages are made by the server. This keeps them current, and sends forms without leaving them.
//
//   data-live="URL"   the element is made to look like the one with its id at URL, or at this page's for ""
//   data-every="MS"   how often (default: 1000)
//   data-keep         the element is the browser's own, and an update leaves it alone
//   data-confirm      a form or button asks this first
//   data-key="r"      the key that presses a button or link, or goes to a field

const nbkeel = {
  // say shows a message until it is clicked, or another takes its place.
  say(text, kind = "", id = "said") {
    document.getElementById(id)?.remove();
    if (!text) return;
    const note = Object.assign(document.createElement("div"), { id, className: "note " + kind, textContent: text, onclick: () => note.remove() });
    document.getElementById("messages").append(note);
    if (!kind) setTimeout(() => note.remove(), 6000);
  },

  // morph makes one node like another. What the person has typed, opened or focused stays as it is.
  morph(old, next) {
    if (old.nodeType !== Node.ELEMENT_NODE) {
      if (old.nodeValue !== next.nodeValue) old.nodeValue = next.nodeValue;
      return;
    }
    if (old.hasAttribute("data-keep") || old.isEqualNode(next)) return;
    const own = (name) => name === "aria-busy" || (name === "open" && old.tagName === "DETAILS");
    for (const { name } of [...old.attributes]) if (!next.hasAttribute(name) && !own(name)) old.removeAttribute(name);
    for (const { name, value } of next.attributes) if (old.getAttribute(name) !== value && !own(name)) old.setAttribute(name, value);
    const key = (node) => node.getAttribute?.("id") ?? "";
    const wanted = new Set([...next.children].map(key));
    const named = new Map();
    for (const child of [...old.children].filter(key)) wanted.has(key(child)) ? named.set(key(child), child) : child.remove();
    let at = old.firstChild;
    const drop = () => {
      const gone = at;
      at = at.nextSibling;
      gone.remove();
    };
    for (const child of [...next.childNodes]) {
      let twin = key(child) ? named.get(key(child)) : at && !key(at) && at.nodeName === child.nodeName ? at : null;
      while (twin && at && at !== twin && !key(at)) drop(); // moving the twin instead would cost it the focus
      if (twin === at && twin) at = at.nextSibling;
      else old.insertBefore(twin ?? child, at);
      if (twin) nbkeel.morph(twin, child);
    }
    while (at) drop();
  },

  show(element, html) {
    const page = new DOMParser().parseFromString(html, "text/html");
    const next = page.getElementById(element.id);
    if (!next) return;
    element.dispatchEvent(new CustomEvent("nbkeel:showing"));
    nbkeel.morph(element, next);
    if (element.id === "main") {
      document.title = page.title;
      nbkeel.morph(document.getElementById("nav"), page.getElementById("nav"));
    }
    element.dispatchEvent(new CustomEvent("nbkeel:shown", { bubbles: true }));
  },

  // refresh asks for an element again. It needs no memory on the server, so a page that was cut off just goes on.
  async refresh(element) {
    const state = (element.live ??= {});
    const url = element.dataset.live || location.href;
    const turn = (state.turn = (state.turn ?? 0) + 1);
    Object.assign(state, { busy: true, asked: Date.now() });
    try {
      const answer = await fetch(url, { headers: { "Nbkeel-Page": "1", "If-None-Match": state.tag ?? "" }, signal: AbortSignal.timeout(30000) });
      const text = await answer.text();
      if (turn !== state.turn) return;
      const trouble = answer.ok || answer.status === 304 ? "" : nbkeel.failure(answer, text);
      nbkeel.outOfDate(element, trouble);
      if (answer.ok) {
        state.tag = answer.headers.get("ETag");
        nbkeel.show(element, text);
      }
    } catch {
      if (turn === state.turn) nbkeel.outOfDate(element, "The server does not answer. This page catches up when it is back.");
    } finally {
      if (turn === state.turn) state.busy = false;
    }
  },

  outOfDate(element, why) {
    element.live.trouble = why;
    const shown = [...document.querySelectorAll("[data-live]")].map((e) => e.live?.trouble).find(Boolean);
    const text = shown ? "What you see may be out of date. " + shown : "";
    if (text !== (document.getElementById("offline")?.textContent ?? "")) nbkeel.say(text, "warn", "offline");
  },

  failure(answer, text) {
    try {
      const { message, hint } = JSON.parse(text).error;
      return message + "\n" + hint;
    } catch {
      return `The server answered ${answer.status}.`;
    }
  },

  // send posts a form. After a failure, what was typed is still there.
  async send(form, button) {
    const body = new URLSearchParams(new FormData(form, button));
    form.setAttribute("aria-busy", "true");
    nbkeel.say("");
    try {
      const answer = await fetch(button?.getAttribute("formaction") ?? form.getAttribute("action"), { method: "POST", body, headers: { "Nbkeel-Page": "1" } });
      const reply = await answer.json();
      if (reply.error) return nbkeel.say(reply.error.message + "\n" + reply.error.hint, "bad");
      if (new URL(reply.go, location).href.split("#")[0] !== location.href.split("#")[0] && reply.go) {
        sessionStorage.said = reply.say;
        return location.assign(reply.go);
      }
      form.reset();
      form.closest("details")?.removeAttribute("open");
      nbkeel.say(reply.say);
      form.dispatchEvent(new CustomEvent("nbkeel:sent", { bubbles: true }));
      await Promise.all([...document.querySelectorAll("[data-live]")].map(nbkeel.refresh));
    } catch {
      nbkeel.say("The server did not answer, so this may not have been done. What you typed is still here.", "bad");
    } finally {
      form.removeAttribute("aria-busy");
    }
  },
};

if (localStorage.theme) document.documentElement.dataset.theme = localStorage.theme;

addEventListener("DOMContentLoaded", () => {
  nbkeel.say(sessionStorage.said);
  delete sessionStorage.said;
  setInterval(() => {
    for (const element of document.querySelectorAll("[data-live]")) {
      const { busy, asked } = (element.live ??= { asked: Date.now() });
      const every = Math.max(Number(element.dataset.every ?? 1000), document.hidden ? 10000 : 0);
      if (!busy && Date.now() - asked >= every) nbkeel.refresh(element);
    }
  }, 100);
});

addEventListener("submit", (event) => {
  const form = event.target;
  if (form.getAttribute("method") !== "post" || form.hasAttribute("data-plain") || event.defaultPrevented) return;
  event.preventDefault();
  const question = event.submitter?.dataset.confirm ?? form.dataset.confirm;
  if (!form.hasAttribute("aria-busy") && (!question || confirm(question))) nbkeel.send(form, event.submitter);
});

addEventListener("click", (event) => {
  if (event.target.closest("button")?.id !== "theme") return;
  const root = document.documentElement;
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  localStorage.theme = root.dataset.theme = dark ? "light" : "dark";
});

addEventListener("keydown", (event) => {
  const field = event.target.closest?.("input, textarea, select");
  if (field?.form && event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    field.form.requestSubmit(field.form.querySelector("button.primary"));
  } else if (event.key === "Escape") {
    nbkeel.say("");
  } else if (!field && !event.ctrlKey && !event.metaKey && !event.altKey && !event.defaultPrevented) {
    const target = [...document.querySelectorAll("[data-key]")].find((e) => e.dataset.key === event.key);
    if (!target) return;
    event.preventDefault();
    target.matches("input, textarea") ? target.focus() : target.click();
  }
});
