import { draw } from "../../charts/plotly";
import { rendererOf } from "./chart";

export const activate = rendererOf(draw);
