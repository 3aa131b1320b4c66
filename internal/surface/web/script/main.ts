// The server makes the pages. This script keeps them current, and sends forms without leaving them.
//
//   data-live="URL"   the element is made to look like the one with its id at URL, or at this page's for ""
//   data-every="MS"   how often (default: 1000)
//   data-keep         the element is the browser's own, and an update leaves it alone
//   data-confirm      a form or button asks this first
//   data-plain        the browser sends this form itself
//   data-key="r"      the key that presses a button or link, or goes to a field

import { watchApprovals } from "./approvals";
import { startChat } from "./chat";
import { stopStrayClicks } from "./clicks";
import { startFlows } from "./flows";
import { sendForms } from "./forms";
import { sizeFrames } from "./frames";
import { takeKeys } from "./keys";
import { poll } from "./live";
import { startNotebook } from "./notebook";
import { applyTheme } from "./theme";
import { guardTyped } from "./typed";

applyTheme();
sizeFrames();
stopStrayClicks();
sendForms();
guardTyped();
addEventListener("DOMContentLoaded", () => {
  poll();
  takeKeys();
  watchApprovals();
  startChat();
  startFlows();
  startNotebook();
});
