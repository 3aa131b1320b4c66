/** Draws a library's charts in a page that the Go package chart has written. */
export function drawAll(library: string, draw: (element: HTMLElement, chart: object) => Promise<void>): void {
  for (const data of document.querySelectorAll(`script[data-chart="${library}"]`)) {
    const element = document.createElement("div");
    data.after(element);
    draw(element, JSON.parse(data.textContent) as object).catch((error: unknown) => {
      element.textContent = `This chart can't be drawn: ${String(error)}`;
    });
  }
}
