import type { ActivationFunction } from "vscode-notebook-renderer";

/** Shows a widget's state, as the sanitised HTML that nbkeel makes of it. */
export const activate: ActivationFunction = (context) => {
  const shown = new Map<string, { model: string; element: HTMLElement }>();
  let states: Record<string, string> = {};
  const draw = (): void => {
    for (const { model, element } of shown.values()) element.innerHTML = states[model] ?? "A widget whose state is not stored. Run the cell to see it.";
  };
  context.onDidReceiveMessage?.((message: Record<string, string>) => {
    states = message;
    draw();
  });
  return {
    renderOutputItem(item, element) {
      shown.set(item.id, { model: (item.json() as { model_id: string }).model_id, element });
      draw();
      context.postMessage?.("states");
    },
    disposeOutputItem(id) {
      if (id) shown.delete(id);
      else shown.clear();
    },
  };
};
