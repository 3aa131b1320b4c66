import { one, within } from "./dom";
import { inField, isPlain } from "./keys";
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
  chat.addEventListener("nbkeel:sent", () => {
    following = true;
    focusText();
  });
  keepTheKeyboard(chat);
  chat.addEventListener("keydown", (event) => {
    const sends = event.key === "Enter" && isPlain(event) && !event.shiftKey && !matchMedia("(pointer: coarse)").matches; // a phone has no Shift-Enter
    const form = within(event, "#chat-text")?.closest("form");
    if (!sends || !form) return;
    event.preventDefault();
    form.requestSubmit();
  });
  if (chat.closest("#chat-panel")) void refresh(chat);
}

function focusText(): void {
  if (matchMedia("(hover: hover)").matches) one("#chat-text")?.focus({ preventScroll: true }); // a phone would raise its keyboard
}

/** What is typed after anything in the chat is a message. The notebook beside it would take it for commands. */
function keepTheKeyboard(chat: HTMLElement): void {
  let focused = false;
  chat.addEventListener("nbkeel:showing", () => (focused = chat.matches(":focus-within")));
  chat.addEventListener("nbkeel:shown", () => {
    if (focused && document.activeElement === document.body) focusText();
  });
  chat.addEventListener("keydown", (event) => {
    if (inField(event) || !isPlain(event) || event.key.length !== 1) return;
    event.stopPropagation();
    if (event.key !== " ") one("#chat-text")?.focus({ preventScroll: true });
  });
}
