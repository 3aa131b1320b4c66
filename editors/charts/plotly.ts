import Plotly from "plotly.js-dist-min";

/** Draws a figure as a notebook stores it. */
export async function draw(element: HTMLElement, figure: { config?: object }): Promise<void> {
  await Plotly.newPlot(element, { ...figure, config: { responsive: true, displaylogo: false, ...figure.config } });
}
