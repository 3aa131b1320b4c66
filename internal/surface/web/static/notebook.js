// The notebook page. Its address (data-live) says which cells it holds and which editor is open, so each of
// those is changed by asking the server for another address.
addEventListener("DOMContentLoaded", () => {
  const page = document.getElementById("notebook");
  if (!page) return;
  const [step, most] = [20, 150];
  const lineage = document.getElementById("lineage");
  const cells = () => [...page.querySelectorAll("#cells > .nb-cell")];
  const cellWith = (id) => cells().find((cell) => cell.id === "cell-" + id);
  const address = () => new URL(page.dataset.live, location.href);
  const editor = () => page.querySelector("#cells > .nb-editor");
  const unsaved = () => [...(editor()?.elements ?? [])].some((field) => field.name === "source" && field.value !== field.defaultValue);
  const noEditor = { edit: null, rev: null, after: null };
  let picked = null; // {cell: ID} or {variable: NAME}
  let asking = 0; // changes of address that are under way
  let last = Promise.resolve();

  function readdress(changes) {
    const url = address();
    for (const [name, value] of Object.entries(changes)) value === null ? url.searchParams.delete(name) : url.searchParams.set(name, value);
    page.dataset.live = url.pathname + url.search;
  }

  // ask waits for the change before, as an update that is overtaken is never shown.
  function ask(changes) {
    asking++;
    const change = () => {
      readdress(changes);
      return nbkeel.refresh(page);
    };
    return (last = last.then(change).finally(() => asking--));
  }

  // loadMore widens the stretch towards the end that is near.
  async function loadMore() {
    const near = (id) => {
      const box = document.getElementById(id)?.getBoundingClientRect();
      return box && box.bottom > -600 && box.top < innerHeight + 600;
    };
    const [from, count] = ["from", "count"].map((name) => Number(address().searchParams.get(name)));
    const wider = Math.min(count + step, most);
    const next = near("later") ? from + count + step - wider : near("earlier") ? Math.max(from - step, 0) : null;
    if (asking || next === null || page.live?.trouble || (editor() && count + step > most)) return;
    await ask({ from: next, count: wider });
    loadMore();
  }

  async function goTo(id) {
    if (!cellWith(id)) {
      if (editor()) return nbkeel.say("Save or cancel the open editor first.");
      await ask({ at: id, count: null });
    }
    cellWith(id)?.scrollIntoView();
    enter(cellWith(id));
    loadMore();
  }

  function enter(cell) {
    cell?.focus({ preventScroll: true });
    if (cell) pick({ cell: cell.id.slice("cell-".length) });
  }

  function mark() {
    const ties = new Map([...lineage.querySelectorAll("a")].map((a) => [a.dataset.index, a.closest("[data-tie]").dataset.tie]));
    for (const cell of cells()) {
      const tie = cell.id === "cell-" + picked?.cell ? "picked" : ties.get(cell.dataset.index);
      tie ? (cell.dataset.tie = tie) : delete cell.dataset.tie;
    }
    for (const button of page.querySelectorAll("[data-variable]")) button.setAttribute("aria-pressed", button.dataset.variable === picked?.variable);
  }

  async function trace() {
    const asked = picked;
    mark();
    const url = page.dataset.url.replace("/nb/", "/lineage/") + "?" + new URLSearchParams(asked ?? {});
    const html = asked ? await fetch(url, { headers: { "Nbkeel-Page": "1" } }).then((answer) => (answer.ok ? answer.text() : ""), () => "") : "";
    if (asked !== picked || html === lineage.shown) return;
    lineage.innerHTML = lineage.shown = html; // the server's own template
    mark();
  }

  function pick(what) {
    if (JSON.stringify(what) === JSON.stringify(picked)) return;
    picked = what;
    trace();
  }

  async function openEditor(link) {
    if (unsaved() && !confirm("Discard what you have typed?")) return;
    const { edit = null, rev = null, after = null } = Object.fromEntries(new URL(link.href).searchParams);
    await ask({ edit, rev, after });
    (editor()?.querySelector("textarea") ?? cellWith(picked?.cell))?.focus();
  }

  function move(by) {
    const all = cells();
    const at = all.indexOf(cellWith(picked?.cell));
    const next = at < 0 ? all.find((cell) => cell.getBoundingClientRect().top > 0) : all[at + by];
    enter(next);
    next?.scrollIntoView({ block: "nearest" });
  }

  function nextTrouble() {
    const ids = page.dataset.troubled.trim().split(" ").map((id) => decodeURIComponent(id.replaceAll("+", " ")));
    goTo(ids[(ids.indexOf(picked?.cell) + 1) % ids.length]);
  }

  const followHash = (hash) => hash.startsWith("#cell-") && goTo(decodeURIComponent(hash.slice("#cell-".length)));

  for (const type of ["focusin", "pointerdown"]) {
    page.addEventListener(type, ({ target }) => {
      const cell = target.closest("#cells > .nb-cell");
      if (cell) pick({ cell: cell.id.slice("cell-".length) });
    });
  }
  page.addEventListener("click", (event) => {
    const target = event.target.closest("a, button");
    if (!target || event.ctrlKey || event.metaKey) return;
    if (target.matches("[data-variable]")) pick(target.dataset.variable === picked?.variable ? null : { variable: target.dataset.variable });
    else if (target.matches("[data-editor]")) openEditor(target);
    else if (target.id === "next-trouble") nextTrouble();
    else if (target.getAttribute("href")?.startsWith("#cell-")) followHash(target.hash);
    else return;
    event.preventDefault();
  });
  page.addEventListener("nbkeel:sent", ({ target }) => {
    if (target !== editor()) return;
    readdress(noEditor);
    cellWith(picked?.cell)?.focus({ preventScroll: true });
  });
  let anchor, anchorTop; // not every browser keeps the screen still while cells come and go above it
  page.addEventListener("nbkeel:showing", () => {
    anchor = scrollY > 0 || document.getElementById("earlier") ? cells().find((cell) => cell.getBoundingClientRect().bottom > 0) : null;
    anchorTop = anchor?.getBoundingClientRect().top;
  });
  page.addEventListener("nbkeel:shown", ({ target }) => {
    if (target !== page) return;
    if (anchor?.isConnected) scrollBy(0, anchor.getBoundingClientRect().top - anchorTop);
    trace();
    loadMore();
  });
  document.addEventListener("keydown", (event) => {
    if (event.key === "Escape" && editor()?.contains(event.target)) return document.getElementById("cancel").click();
    if (event.target.closest("input:not([type=radio]), textarea, select") || event.ctrlKey || event.metaKey || event.altKey) return;
    const act = [...(cellWith(picked?.cell)?.querySelectorAll(":scope > header [data-act]") ?? [])].find((e) => e.dataset.act === event.key);
    if (event.key === "Escape") return pick(null);
    if (event.key === "j" || event.key === "k") move(event.key === "j" ? 1 : -1);
    else if (act) act.click();
    else return;
    event.preventDefault();
  });
  addEventListener("beforeunload", (event) => unsaved() && event.preventDefault());
  addEventListener("hashchange", () => followHash(location.hash));
  addEventListener("scroll", loadMore, { passive: true });
  Promise.resolve(followHash(location.hash)).then(loadMore);
});
