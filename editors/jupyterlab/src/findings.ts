import { StateEffect, StateField } from "@codemirror/state";
import { Decoration, type DecorationSet, EditorView } from "@codemirror/view";
import type { Cell } from "@jupyterlab/cells";
import type { CodeMirrorEditor } from "@jupyterlab/codemirror";
import type { Finding } from "../../common/protocol";

const replace = StateEffect.define<DecorationSet>();

const underlines = StateField.define<DecorationSet>({
  create: () => Decoration.none,
  update: (old, { effects, changes }) => effects.findLast((effect) => effect.is(replace))?.value ?? old.map(changes),
  provide: (field) => EditorView.decorations.from(field),
});

/** Underlines the lines that `check` has something to say about. */
export function underline(cell: Cell, findings: Finding[]): void {
  const editor = cell.editor as CodeMirrorEditor | null;
  if (!editor) return;
  if (!editor.state.field(underlines, false)) {
    if (findings.length === 0) return;
    editor.injectExtension(underlines);
  }
  const { doc } = editor.state;
  const ranges = findings
    .filter(({ line }) => line <= doc.lines && doc.line(line).length > 0)
    .map(({ line, rule, message, fix }) =>
      Decoration.mark({ class: "nbkeel-finding", attributes: { title: `${message} (${rule})\n${fix}` } }).range(doc.line(line).from, doc.line(line).to),
    );
  editor.editor.dispatch({ effects: replace.of(Decoration.set(ranges, true)) });
}
