/** Draws a library's charts in a page that the Go package chart has written. */
export function drawAll(library: string, draw: (element: HTMLElement, chart: object) => Promise<void>): void {
  for (const data of document.querySelectorAll(`script[data-chart="${library}"]`)) {
    const element = document.createElement("div");
    data.after(element);
    draw(element, JSON.parse(data.textContent) as object).catch((error: unknown) => {
      element.textContent = `This chart can't be drawn: ${String(error)}`;
    });
  }
  if (parent === window) return;
  // The web app can't see into its frame, and so is told how tall to make that.
  new ResizeObserver(() => {
    const root = document.documentElement;
    const scrollBar = innerHeight - root.clientHeight;
    if (root.offsetWidth > 0) parent.postMessage({ height: root.offsetHeight + scrollBar }, "*");
  }).observe(document.documentElement);
}
