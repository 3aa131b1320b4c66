import { one, within } from "./dom";
import { isPlain } from "./keys";
import { refresh } from "./live";

/** The chat loads at once, follows a reply unless the person has scrolled up, and sends on Enter. */
export function startChat(): void {
  const chat = one("#chat");
  if (!chat) return;
  let [following, lastTop] = [true, 0];
  const noteScroll = (): void => {
    const log = one("#chat-log");
    if (!log) return;
    const atEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 24;
    following = atEnd || (following && log.scrollTop >= lastTop); // it may have grown since it was last scrolled
    lastTop = log.scrollTop;
  };
  const follow = (): void => {
    const log = one("#chat-log");
    if (!log || !following) return;
    log.scrollTop = log.scrollHeight;
    lastTop = log.scrollTop; // the event for this may come as one with that for the person's own scroll
  };

  new ResizeObserver(follow).observe(chat);
  chat.addEventListener("scroll", noteScroll, true);
  chat.addEventListener("nbkeel:showing", noteScroll); // a scroll's event waits for the next frame
  chat.addEventListener("nbkeel:shown", follow);
  chat.addEventListener("nbkeel:sent", (event) => {
    if (!within(event, "form[id^=chat-]")) return;
    following = true;
    if (matchMedia("(hover: hover)").matches) one("#chat-text")?.focus({ preventScroll: true });
  });
  chat.addEventListener("keydown", (event) => {
    const sends = event.key === "Enter" && isPlain(event) && !event.shiftKey && !matchMedia("(pointer: coarse)").matches; // a phone has no Shift-Enter
    const form = within(event, "#chat-text")?.closest("form");
    if (!sends || !form) return;
    event.preventDefault();
    form.requestSubmit();
  });
  if (chat.closest("#chat-panel")) void refresh(chat);
}
