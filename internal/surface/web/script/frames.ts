/** Makes a chart's frame as tall as it says that it is. What it says comes from a notebook, so only a number is taken. */
export function sizeFrames(): void {
  addEventListener("message", ({ source, data }: MessageEvent<{ height?: unknown } | null>) => {
    const frame = [...document.querySelectorAll("iframe")].find((each) => each.contentWindow === source);
    if (frame && typeof data?.height === "number") frame.style.height = `${String(Math.min(Math.max(Math.ceil(data.height), 40), 2000))}px`;
  });
}
