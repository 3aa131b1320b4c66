import { all } from "./dom";
import { isGone, retire } from "./typed";

/** Makes one element like another. What the person has typed, opened or focused stays as it is. */
export function morph(old: Element, next: Element): void {
  const [kept, refocus] = [all("[data-keep][id]", old), noteFocus()];
  update(old, next);
  for (const element of kept) if (!element.isConnected) document.getElementById(element.id)?.replaceWith(element); // it has a new parent
  refocus();
}

/** An element that is moved loses the focus, and its cursor. The result gives both back, or the focus to the element that has taken its id. */
function noteFocus(): () => void {
  const focused = document.activeElement;
  const { anchorNode, anchorOffset = 0, focusNode, focusOffset = 0 } = getSelection() ?? {};
  return () => {
    if (!(focused instanceof HTMLElement) || document.activeElement === focused) return;
    (focused.isConnected || !focused.id ? focused : document.getElementById(focused.id))?.focus({ preventScroll: true });
    if (focused.isContentEditable && anchorNode && focusNode) getSelection()?.setBaseAndExtent(anchorNode, anchorOffset, focusNode, focusOffset);
  };
}

function update(old: Node, next: Node): void {
  if (!(old instanceof Element && next instanceof Element)) {
    if (old.nodeValue !== next.nodeValue) old.nodeValue = next.nodeValue;
  } else if (!old.hasAttribute("data-keep") && !old.isEqualNode(next)) {
    updateAttributes(old, next);
    updateChildren(old, next);
  }
}

function updateAttributes(old: Element, next: Element): void {
  const browsers = (name: string): boolean => name === "aria-busy" || name === "style" || (name === "open" && old.tagName === "DETAILS");
  for (const { name } of [...old.attributes]) if (!next.hasAttribute(name) && !browsers(name)) old.removeAttribute(name);
  for (const { name, value } of next.attributes) if (old.getAttribute(name) !== value && !browsers(name)) old.setAttribute(name, value);
}

/** Children are paired by their ids, and those with none by their order. */
function updateChildren(old: Element, next: Element): void {
  const idOf = (node: Node): string => (node instanceof Element ? (node.getAttribute("id") ?? "") : "");
  const wanted = new Set([...next.children].map(idOf));
  const unpaired = new Set<ChildNode>();
  for (const child of [...old.childNodes].filter((node) => !isGone(node))) {
    if (idOf(child) && !wanted.has(idOf(child))) retire(child);
    else unpaired.add(child);
  }
  const named = new Map([...unpaired].map((child) => [idOf(child), child]));
  for (const child of [...next.childNodes]) {
    let [first] = unpaired;
    const twin = idOf(child) ? named.get(idOf(child)) : first && !idOf(first) && first.nodeName === child.nodeName ? first : undefined;
    for (; twin && first && first !== twin && !idOf(first); [first] = unpaired) {
      unpaired.delete(first); // moving the twin instead would reload its frames
      retire(first);
    }
    if (!twin || twin !== first) old.insertBefore(twin ?? child, first ?? null);
    if (!twin) continue;
    unpaired.delete(twin);
    update(twin, child);
  }
  unpaired.forEach(retire);
}
