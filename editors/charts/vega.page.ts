import { drawAll } from "./page";
import { draw } from "./vega";

drawAll("Vega", draw);
