import embed from "vega-embed";

/** Draws a Vega or Vega-Lite specification. Its expressions are interpreted, and never become script. */
export async function draw(element: HTMLElement, specification: object): Promise<void> {
  await embed(element, { ...specification, usermeta: {} }, { actions: false, ast: true });
}
