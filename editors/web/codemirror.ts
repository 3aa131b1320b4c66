// The web app's editor. It stands in for a form's text area and keeps that current, so the form works the same with or without it.

import { defaultKeymap, history, historyKeymap, indentLess, indentMore } from "@codemirror/commands";
import { markdownLanguage } from "@codemirror/lang-markdown";
import { python } from "@codemirror/lang-python";
import { bracketMatching, HighlightStyle, indentOnInput, indentUnit, StreamLanguage, syntaxHighlighting } from "@codemirror/language";
import { julia } from "@codemirror/legacy-modes/mode/julia";
import { r } from "@codemirror/legacy-modes/mode/r";
import { Compartment, type Extension } from "@codemirror/state";
import { EditorView, highlightSpecialChars, keymap, lineNumbers } from "@codemirror/view";
import { tags } from "@lezer/highlight";
import type { Library } from "../../internal/surface/web/script/editor";

const indent = "    ";

/** The classes are those of the code that the server colours. */
const colours = HighlightStyle.define([
  { tag: tags.comment, class: "t-comment" },
  { tag: tags.keyword, class: "t-keyword" },
  { tag: [tags.string, tags.monospace], class: "t-string" },
  { tag: [tags.number, tags.bool, tags.null], class: "t-number" },
  { tag: [tags.function(tags.variableName), tags.function(tags.propertyName), tags.className, tags.link], class: "t-name" },
  { tag: tags.meta, class: "t-magic" },
  { tag: [tags.heading, tags.strong], class: "t-bold" },
]);

function support(language: string): Extension {
  switch (language.toLowerCase()) {
    case "":
    case "python":
      return python();
    case "r":
      return StreamLanguage.define(r);
    case "julia":
      return StreamLanguage.define(julia);
    case "markdown":
      return [markdownLanguage, EditorView.lineWrapping];
    default:
      return [];
  }
}

function insert(view: EditorView, text: string): true {
  view.dispatch(view.state.replaceSelection(text), { scrollIntoView: true, userEvent: "input.type" });
  return true;
}

/** Indents at the cursor, or the lines of a selection. */
function tab(view: EditorView): boolean {
  return view.state.selection.main.empty ? insert(view, indent) : indentMore(view);
}

/** Chromium would type over a coloured selection with an inline style, which the page's policy refuses. */
function typeOver(event: InputEvent, view: EditorView): boolean {
  if (event.inputType !== "insertText" || event.isComposing || event.data === null || view.state.selection.main.empty) return false;
  return insert(view, event.data);
}

export const replace: Library["replace"] = (area, styleNonce) => {
  const language = new Compartment();
  const described = ["id", "aria-label", "aria-describedby"].map((name) => [name, area.getAttribute(name) ?? ""] as const);
  const view = new EditorView({
    doc: area.value,
    selection: { anchor: area.selectionStart, head: area.selectionEnd },
    extensions: [
      language.of([]),
      history(),
      lineNumbers(),
      highlightSpecialChars(),
      bracketMatching(),
      indentOnInput(),
      indentUnit.of(indent),
      syntaxHighlighting(colours),
      keymap.of([{ key: "Tab", run: tab, shift: indentLess }, ...defaultKeymap, ...historyKeymap]),
      EditorView.domEventHandlers({ beforeinput: typeOver }),
      EditorView.cspNonce.of(styleNonce),
      EditorView.contentAttributes.of(Object.fromEntries(described)),
      EditorView.updateListener.of(({ docChanged, state }) => {
        if (!docChanged) return;
        area.value = state.doc.toString();
        area.dispatchEvent(new Event("input", { bubbles: true }));
      }),
    ],
  });
  const focused = document.activeElement === area;
  area.after(view.dom);
  if (focused) view.focus();
  area.removeAttribute("id");
  area.hidden = true;
  return {
    focus: () => { view.focus(); },
    insert: (text) => { insert(view, text); },
    setLanguage: (name) => { view.dispatch({ effects: language.reconfigure(support(name)) }); },
    destroy: () => {
      view.dom.after(view.dom.cloneNode(true));
      view.destroy();
    },
  };
};
