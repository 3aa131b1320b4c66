import { drawAll } from "./page";
import { draw } from "./plotly";

drawAll("Plotly", draw);
