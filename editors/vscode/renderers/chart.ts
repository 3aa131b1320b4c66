import type { ActivationFunction } from "vscode-notebook-renderer";

export function rendererOf(draw: (element: HTMLElement, chart: object) => Promise<void>): ActivationFunction {
  return () => ({
    renderOutputItem(item, element) {
      const canvas = document.createElement("div");
      element.replaceChildren(canvas);
      return draw(canvas, item.json() as object);
    },
  });
}
