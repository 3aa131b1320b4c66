/** How long after a key a cell is not removed or made anew, which would take the keyboard from it. In milliseconds. */
export const typingPause = 1500;

/** Waits until the time that lastKey gives is a pause ago, or for 20 s. */
export async function pauseInTyping(lastKey: () => number): Promise<void> {
  for (let waits = 0; waits < 200 && Date.now() - lastKey() < typingPause; waits++) await new Promise((done) => setTimeout(done, 100));
}
