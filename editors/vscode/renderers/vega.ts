import { draw } from "../../charts/vega";
import { rendererOf } from "./chart";

export const activate = rendererOf(draw);
