import { Dialog, Notification, showDialog } from "@jupyterlab/apputils";
import { Widget } from "@lumino/widgets";
import type { Notice, Prompt, Question } from "../../common/protocol";

/** JupyterLab cuts a notification at this many characters. */
const noticeLength = 140;

export function element<Tag extends keyof HTMLElementTagNameMap>(tag: Tag, className: string, text = ""): HTMLElementTagNameMap[Tag] {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

const detailOf = (text = ""): Widget => new Widget({ node: element("pre", "nbkeel-detail", text) });

export function tell({ level, text }: Notice): void {
  const showAll = { label: "Show All", callback: () => void showDialog({ title: "nbkeel", body: detailOf(text), buttons: [Dialog.okButton()] }) };
  const actions = text.length > noticeLength || text.includes("\n") ? [showAll] : [];
  const type = ({ information: "info", warning: "warning", failure: "error" } as const)[level];
  Notification.emit(text, type, { actions, autoClose: level === "information" ? 8000 : false });
}

export async function ask({ text, detail, choices, modal }: Question): Promise<string> {
  if (!modal) {
    return new Promise((choose) => {
      const actions = choices.map((label) => ({
        label,
        callback() {
          choose(label);
        },
      }));
      Notification.warning(text, { actions, autoClose: false });
    });
  }
  const buttons = [Dialog.cancelButton(), ...choices.map((label) => Dialog.okButton({ label }))];
  const { button } = await showDialog({ title: text, body: detailOf(detail), buttons, defaultButton: 0 }); // a stray Enter must agree to nothing
  return button.accept ? button.label : "";
}

let asking: Dialog<unknown> | undefined;

export async function input({ text, password }: Prompt): Promise<string | null> {
  const field = Object.assign(element("input", "jp-mod-styled"), { type: password ? "password" : "text" });
  const body = new Widget();
  body.node.append(field);
  asking = new Dialog({ title: text || "A cell asks for input", body, focusNodeSelector: "input" });
  return (await asking.launch()).button.accept ? field.value : null;
}

export function withdraw(): void {
  asking?.reject();
}

export async function verify(session: { verify(): Promise<void> }): Promise<void> {
  const notice = Notification.emit("Verifying in a clean kernel", "in-progress", { autoClose: false });
  await session.verify();
  Notification.dismiss(notice);
}
