// The chat loads at once, follows a reply unless the person has scrolled up, and sends on Enter.
(() => {
  let following = true;
  let lastTop = 0;
  const noteScroll = (log) => {
    const atEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 24;
    following = atEnd || (following && log.scrollTop >= lastTop); // it may have grown since it was last scrolled
    lastTop = log.scrollTop;
  };
  const follow = () => {
    const log = document.getElementById("chat-log");
    if (!log || !following) return;
    log.scrollTop = log.scrollHeight;
    lastTop = log.scrollTop; // the event for this may come as one with that for the person's own scroll
  };
  const resized = new ResizeObserver(follow);

  addEventListener("DOMContentLoaded", () => {
    const chat = document.getElementById("chat");
    if (!chat) return;
    resized.observe(chat);
    if (chat.closest("#chat-panel")) nbkeel.refresh(chat);
  });

  addEventListener("scroll", ({ target }) => target.id === "chat-log" && noteScroll(target), true);

  addEventListener("nbkeel:showing", ({ target }) => {
    const log = target.id === "chat" && document.getElementById("chat-log");
    if (log) noteScroll(log); // its event waits for the next frame
  }, true);

  addEventListener("nbkeel:shown", ({ target }) => target.id === "chat" && follow());

  addEventListener("nbkeel:sent", ({ target }) => {
    if (!target.id.startsWith("chat-")) return;
    following = true;
    if (matchMedia("(hover: hover)").matches) document.getElementById("chat-text")?.focus({ preventScroll: true });
  });

  addEventListener("keydown", (event) => {
    const plain = !(event.shiftKey || event.ctrlKey || event.metaKey || event.altKey || event.isComposing);
    if (event.target.id !== "chat-text" || event.key !== "Enter" || !plain || matchMedia("(pointer: coarse)").matches) return; // a phone has no Shift-Enter
    event.preventDefault();
    event.target.form.requestSubmit();
  });
})();
