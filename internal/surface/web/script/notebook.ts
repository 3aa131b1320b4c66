// The notebook's page. Clicks and keys change its State, and draw makes the page show that.

import { cells, cellWith, drawDrafts, drawLineage, idInHash, idOf } from "./cells";
import { all, one, within } from "./dom";
import { Drafts, keyOf, type Place } from "./drafts";
import { Editor, type Library } from "./editor";
import { inField, isPlain, press } from "./keys";
import { isCutOff } from "./live";
import { isPending, settled, track } from "./pending";
import { placeIn, State } from "./state";

/** How many cells are loaded at a time, and how many the page holds. */
const [step, most] = [20, 150];

export function startNotebook(): void {
  const page = one("#notebook");
  if (page) void new Notebook(page).start();
}

class Notebook {
  private readonly state: State;
  private readonly drafts: Drafts;
  private editor?: Editor;
  private library?: Promise<Library | undefined>;
  private keys = Promise.resolve();

  constructor(private readonly page: HTMLElement) {
    this.state = new State(page, () => { this.draw(); });
    this.drafts = new Drafts(page.dataset.drafts ?? "");
  }

  async start(): Promise<void> {
    this.followUpdates();
    this.followPointer();
    measureHead(this.page);
    document.addEventListener("keydown", (event) => { this.takeKey(event); });
    addEventListener("hashchange", () => void this.goTo(idInHash(location.hash)));
    addEventListener("scroll", () => void this.loadMore(), { passive: true });
    addEventListener("storage", () => { this.draw(); });
    this.draw();
    const [linked, [draft]] = [idInHash(location.hash), this.drafts.list()];
    const resumes = draft && !this.state.editor && one("#drafts") && (linked === undefined || linked === draft.place.edit);
    await (resumes ? this.open(draft.place) : this.goTo(linked));
    await this.loadMore();
  }

  private draw(): void {
    const place = this.state.editor;
    if (this.editor && !(place && keyOf(place) === keyOf(this.editor.place) && this.editor.form.isConnected)) {
      this.editor.close();
      this.editor = undefined;
    }
    const form = document.querySelector<HTMLFormElement>(".nb-editor:not([inert])");
    if (place && form && !this.editor) {
      this.editor = new Editor(form, place, this.drafts, (this.library ??= loadLibrary()));
      this.editor.focus();
      form.scrollIntoView({ block: "nearest" });
    }
    drawDrafts(this.drafts.list().filter((draft) => !place || keyOf(draft.place) !== keyOf(place)), (at) => void this.open(at));
    void drawLineage(this.page.dataset.url ?? "", this.state.picked);
  }

  private followUpdates(): void {
    let before: { anchor?: HTMLElement; top: number; picked?: HTMLElement; focused: boolean };
    this.page.addEventListener("nbkeel:showing", ({ target }) => {
      if (target !== this.page) return;
      const anchor = scrollY > 0 || one("#earlier") ? cells().find((cell) => cell.getBoundingClientRect().bottom > 0) : undefined;
      before = { anchor, top: anchor?.getBoundingClientRect().top ?? 0, picked: cellWith(this.state.pickedCell), focused: this.page.matches(":focus-within") };
    });
    this.page.addEventListener("nbkeel:shown", ({ target }) => {
      if (target !== this.page) return;
      const { anchor, top, picked, focused } = before;
      if (anchor?.isConnected) scrollBy(0, anchor.getBoundingClientRect().top - top); // not every browser keeps the screen still
      if (picked && !picked.isConnected) {
        const successor = cells().findLast((cell) => [0, 1].includes(Number(picked.dataset.index) - Number(cell.dataset.index)));
        if (successor) this.state.pick({ cell: idOf(successor) });
      }
      if (focused && document.activeElement === document.body) cellWith(this.state.pickedCell)?.focus({ preventScroll: true });
      this.draw();
      void this.loadMore();
    });
    this.page.addEventListener("nbkeel:sent", ({ target, detail }) => {
      const saved = target === this.editor?.form ? this.editor : undefined;
      saved?.accepted();
      const changed = idInHash(detail);
      if (changed !== undefined) void track(this.state.change(saved ? { editor: null } : {}).then(() => this.goTo(changed, "nearest")));
    });
  }

  private followPointer(): void {
    for (const type of ["focusin", "pointerdown"]) {
      document.addEventListener(type, (event) => {
        const cell = within(event, "#cells > .nb-cell");
        if (cell) this.state.pick({ cell: idOf(cell) });
        closeMenus(within(event, ".menu"));
      });
    }
    this.page.addEventListener("dblclick", (event) => {
      if (!within(event, "a")) one(":scope > header [data-act=e]", within(event, ".nb-source")?.parentElement ?? this.page)?.click();
    });
    this.page.addEventListener("click", (event) => {
      const control = within(event, "a, button");
      if (!control || event.ctrlKey || event.metaKey) return;
      if (control.closest(".menu")) control.closest<HTMLElement>(".nb-cell")?.focus({ preventScroll: true });
      const { variable } = control.dataset;
      const href = control.getAttribute("href") ?? "";
      if (variable !== undefined) this.state.pick(control.ariaPressed === "true" ? null : { variable });
      else if (control.matches("[data-editor]")) void this.open(placeIn(new URL(href, location.href)) ?? {});
      else if (control.id === "cancel") this.discard();
      else if (control.id === "next-trouble") this.nextTrouble();
      else if (href.startsWith("#cell-")) void this.goTo(idInHash(href));
      else return;
      event.preventDefault();
    });
  }

  /** Keys are taken in their order, each when the page shows what came of the one before. So text that follows e is no command. */
  private takeKey(event: KeyboardEvent): void {
    const { key, shiftKey } = event;
    const onControl = within(event, "a, button, summary, input") !== null;
    const editing = this.state.editor !== null || isPending();
    if (inField(event) && !(key === "Escape" && this.editor?.form.contains(event.target as Node))) return;
    if (key === "Enter" && !onControl && (shiftKey || event.ctrlKey || event.metaKey)) {
      this.inTurn(() => { this.runOrSave(shiftKey); });
    } else if (!isPlain(event) || (onControl && (key === " " || key === "Enter"))) {
      return;
    } else if (event.repeat && isPending()) {
      // a key that is held down would go on acting long after it is let go
    } else if (key === "Escape") {
      this.inTurn(() => { this.escape(); });
    } else if (key.length === 1 && this.editor && !isPending()) {
      this.editor.focus(); // and the browser types it there
      return;
    } else if (key === "Enter" || (key.length === 1 && (key !== " " || editing))) {
      this.inTurn(() => { this.command(key); });
    } else {
      return;
    }
    event.preventDefault();
  }

  private inTurn(act: () => void): void {
    this.keys = this.keys.then(settled).then(act).catch(reportError);
  }

  /** While an editor is open there are no commands, as what is typed was most likely meant for it. */
  private command(key: string): void {
    if (this.state.editor) this.editor?.insert(key === "Enter" ? "\n" : key);
    else if (key === "j" || key === "k") this.move(key === "j" ? 1 : -1);
    else if (!this.actOnCell(key === "Enter" ? "e" : key)) press(key);
  }

  private actOnCell(key: string): boolean {
    const cell = cellWith(this.state.pickedCell);
    const control = cell && all(":scope > header [data-act]", cell).find((each) => each.dataset.act === key);
    control?.click();
    return control !== undefined;
  }

  private runOrSave(andGoOn: boolean): void {
    if (this.state.editor) {
      this.editor?.save();
      return;
    }
    this.actOnCell("r");
    if (andGoOn) this.move(1);
  }

  private escape(): void {
    const cell = cellWith(this.state.pickedCell);
    if (one(".menu[open]")) {
      closeMenus(null);
      cell?.focus();
    } else if (this.state.editor) {
      this.close();
    } else {
      this.state.pick(null);
    }
  }

  /** A draft keeps the rev that it began on, so that a change made since is a conflict. */
  private async open(asked: Place): Promise<void> {
    const editor = this.drafts.get(asked)?.place ?? asked;
    const at = editor.edit ?? editor.before ?? editor.after;
    await this.state.change({ editor, stretch: at && !cellWith(at) ? { at } : undefined });
    this.editor?.focus();
  }

  private close(): void {
    cellWith(this.state.pickedCell)?.focus({ preventScroll: true });
    void this.state.change({ editor: null });
  }

  private discard(): void {
    const place = this.state.editor;
    if (!place || (this.drafts.get(place) && !confirm("Discard what you have typed?"))) return;
    this.drafts.delete(place);
    this.close();
  }

  private async goTo(id: string | undefined, block: ScrollLogicalPosition = "start"): Promise<void> {
    if (id === undefined) return;
    if (!cellWith(id)) await this.state.change({ stretch: { at: id }, editor: null });
    this.enter(cellWith(id), block);
  }

  private enter(cell: HTMLElement | undefined, block: ScrollLogicalPosition): void {
    if (!cell) return;
    cell.scrollIntoView({ block });
    cell.focus({ preventScroll: true });
    this.state.pick({ cell: idOf(cell) });
    void settled().then(() => this.loadMore());
  }

  private move(by: number): void {
    const held = cells();
    const at = held.findIndex((cell) => idOf(cell) === this.state.pickedCell);
    this.enter(at < 0 ? held.find((cell) => cell.getBoundingClientRect().top > 0) : held[at + by], "nearest");
  }

  private nextTrouble(): void {
    const ids = (this.page.dataset.troubled ?? "").trim().split(" ").map((id) => decodeURIComponent(id.replaceAll("+", " ")));
    void this.goTo(ids[(ids.findIndex((id) => id === this.state.pickedCell) + 1) % ids.length]);
  }

  /** Widens the stretch towards the end that is near. The editor's cell is never let go of. */
  private async loadMore(): Promise<void> {
    const near = (selector: string): boolean => {
      const box = one(selector)?.getBoundingClientRect();
      return box !== undefined && box.bottom > -600 && box.top < innerHeight + 600;
    };
    const { from, count } = this.state.stretch;
    const wider = Math.min(count + step, most);
    const next = near("#later") ? from + count + step - wider : near("#earlier") ? Math.max(from - step, 0) : null;
    if (next === null || isPending() || isCutOff(this.page) || (this.state.editor && count + step > most)) return;
    await this.state.change({ stretch: { from: next, count: wider } });
    await this.loadMore();
  }
}

/** The head stays on the screen and grows with its notes, so the style sheet is told how much room to leave it. */
function measureHead(page: HTMLElement): void {
  const head = one("#nb-head");
  if (head) new ResizeObserver(() => { page.style.setProperty("--head", `${String(head.offsetHeight)}px`); }).observe(head);
}

function closeMenus(except: Element | null): void {
  for (const menu of all(".menu[open]")) if (menu !== except) menu.removeAttribute("open");
}

/** Gives nothing if the program was built without CodeMirror, or that does not load. The text area then stays. */
async function loadLibrary(): Promise<Library | undefined> {
  const url = one("#drafts")?.dataset.library;
  return url ? (import(url) as Promise<Library>).catch(() => undefined) : undefined;
}
