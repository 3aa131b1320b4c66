import { stored, within } from "./dom";

/** Follows the system's light or dark, until the person picks one. */
export function applyTheme(): void {
  const root = document.documentElement;
  const chosen = stored(() => localStorage.getItem("theme"));
  if (chosen) root.dataset.theme = chosen;
  addEventListener("click", (event) => {
    if (!within(event, "#theme")) return;
    const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    const theme = (root.dataset.theme = dark ? "light" : "dark");
    stored(() => { localStorage.setItem("theme", theme); });
  });
}
