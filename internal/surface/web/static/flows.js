// An answer takes its button away, and another moves into the place. So the second half of a double click, or a key
// that is held down, presses nothing.
{
  const sends = (event) => event.target.closest?.(":is(#flows, #flow, #run, .gate) form[method=post] button");
  addEventListener("click", (event) => event.detail > 1 && sends(event) && event.preventDefault(), true);
  addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && sends(event) && event.preventDefault(), true);
  addEventListener("submit", (event) => { // a touch screen may not count its taps
    if (!event.target.closest(".gate")) return;
    for (const answers of document.querySelectorAll(".gate .answers")) answers.animate({ pointerEvents: ["none", "none"] }, 700);
  }, true);
}

// A flow's estimate follows the variables in its run form.
{
  let asked, timer;
  const estimate = async () => {
    const form = document.querySelector("#flow #start");
    const body = form && new URLSearchParams(new FormData(form));
    if (!body || String(body) === asked) return;
    const mine = (asked = String(body));
    const answer = await fetch("/flows/estimate", { method: "POST", body, headers: { "Nbkeel-Page": "1" } }).catch(() => null);
    const text = answer?.ok ? await answer.text() : null;
    if (mine !== asked) return;
    if (text === null) asked = null;
    const shown = document.getElementById("estimate");
    if (shown.textContent !== text) shown.textContent = text ?? "The server gave no estimate for these values.";
  };
  for (const name of ["input", "nbkeel:shown"]) {
    addEventListener(name, () => {
      clearTimeout(timer);
      timer = setTimeout(estimate, 250);
    });
  }
}

// A flow's mistakes are told by their lines, which a textarea does not number.
document.addEventListener("selectionchange", () => {
  const field = document.querySelector("#flow-editor textarea:focus");
  if (field) document.getElementById("flow-line").textContent = "Line " + field.value.slice(0, field.selectionStart).split("\n").length;
});
