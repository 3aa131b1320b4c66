declare module "plotly.js-dist-min" {
  const Plotly: { newPlot(element: HTMLElement, figure: object): Promise<unknown> };
  export default Plotly;
}
