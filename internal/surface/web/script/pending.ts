// What the person has asked for and the page does not show yet. A key that comes meanwhile was meant for the page as it will be.

const pending = new Set<Promise<void>>();

export function track(work: Promise<void>): Promise<void> {
  const tracked = work.finally(() => pending.delete(tracked));
  pending.add(tracked);
  return tracked;
}

export function isPending(): boolean {
  return pending.size > 0;
}

export async function settled(): Promise<void> {
  while (isPending()) await Promise.allSettled(pending);
}
