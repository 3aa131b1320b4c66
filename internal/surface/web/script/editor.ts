import { one } from "./dom";
import type { Drafts, Place } from "./drafts";
import { inField, isPlain } from "./keys";

/** What the text is typed in: the form's text area, or CodeMirror in its place. */
export interface TextBox {
  focus(): void;
  insert(text: string): void;
  setLanguage(language: string): void;
  /** Stops it working, and leaves its text on the page. */
  destroy(): void;
}

/** What editors/web/codemirror.ts exports. */
export interface Library {
  replace: (area: HTMLTextAreaElement, styleNonce: string) => TextBox;
}

/** The open form for a cell's text. Each change goes to its draft at once, so closing it loses nothing. */
export class Editor {
  private readonly area: HTMLTextAreaElement | null;
  private readonly type: HTMLInputElement | HTMLSelectElement | null;
  private box?: TextBox;
  private sent?: string;

  constructor(readonly form: HTMLFormElement, readonly place: Place, private readonly drafts: Drafts, library: Promise<Library | undefined>) {
    this.area = form.querySelector("textarea");
    this.type = form.querySelector<HTMLInputElement | HTMLSelectElement>("[name=type]");
    const { area, type } = this;
    if (!area || !type) return; // the cell can't be edited here
    const draft = drafts.get(place);
    if (draft) [area.value, type.value] = [draft.text, draft.type];
    area.setSelectionRange(area.value.length, area.value.length);
    this.box = plainBox(area);
    void library.then((loaded) => {
      if (!loaded || form.inert) return;
      this.box = loaded.replace(area, one("#drafts")?.dataset.nonce ?? "");
      this.colour();
    });
    form.addEventListener("input", ({ target }) => {
      if (target === type) this.colour();
      if (area.value === area.defaultValue) drafts.delete(place);
      else drafts.put({ place, text: area.value, type: type.value, time: Date.now() });
    });
    form.addEventListener("submit", () => {
      if (!form.hasAttribute("aria-busy")) this.sent = area.value;
      form.focus({ preventScroll: true }); // what is typed next is for the page
    });
    form.addEventListener("keydown", (event) => { this.takeKey(event); }, true);
  }

  focus(): void {
    (this.box ?? one("#cancel"))?.focus();
  }

  /** Goes on typing at the cursor, from wherever the focus has been. */
  insert(text: string): void {
    this.focus();
    this.box?.insert(text);
  }

  save(button = "button.primary"): void {
    if (this.box) this.form.requestSubmit(one(button, this.form));
  }

  /** The server has the text. If that has changed since it was sent, the draft stays. */
  accepted(): void {
    if (this.drafts.get(this.place)?.text === this.sent) this.drafts.delete(this.place);
  }

  /** Puts the form out of use. The next update removes it, and does not take it for one that is opened meanwhile. */
  close(): void {
    Object.assign(this.form, { id: "closed-editor", inert: true });
    this.box?.destroy();
  }

  private colour(): void {
    this.box?.setLanguage(this.type?.value === "code" ? (this.form.dataset.language ?? "") : (this.type?.value ?? ""));
  }

  /** Tab is taken for indenting, so Esc is the way on to the buttons. If there is nothing to save, it is left to close the editor. */
  private takeKey(event: KeyboardEvent): void {
    if (event.target === this.form) return; // it is being sent, and the page takes the key when that is over
    const command = event.ctrlKey || event.metaKey;
    if (event.key === "Enter" && (command || event.shiftKey)) this.save();
    else if (event.key === "s" && command) this.save("#save");
    else if (event.key === "Escape" && isPlain(event) && inField(event) && this.drafts.get(this.place)) (one("#conflict-ways button") ?? one("button.primary", this.form))?.focus();
    else return;
    event.preventDefault();
    event.stopPropagation();
  }
}

function plainBox(area: HTMLTextAreaElement): TextBox {
  const insert = (text: string): void => {
    // eslint-disable-next-line @typescript-eslint/no-deprecated -- nothing else keeps a text area's own undo
    document.execCommand("insertText", false, text);
  };
  area.addEventListener("keydown", (event) => {
    if (event.key !== "Tab" || event.shiftKey || !isPlain(event)) return;
    event.preventDefault();
    const { value, selectionStart, selectionEnd } = area;
    if (selectionStart !== selectionEnd) area.selectionStart = value.slice(0, selectionStart).lastIndexOf("\n") + 1;
    insert(value.slice(area.selectionStart, selectionEnd).replace(/^|(?<=\n)(?=.)/g, "    "));
  });
  return { insert, focus: () => { area.focus(); }, setLanguage: () => undefined, destroy: () => undefined };
}
