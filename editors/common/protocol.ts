// The messages between an extension and `nbkeel editor`. The Go packages editor and editorserver explain them.

export const protocol = 2;

export type Json = Record<string, unknown>;

/** An output as a notebook file has it. */
export interface Output {
  output_type: string;
  name?: string;
  text?: string | string[];
  data?: Json;
  metadata?: Json;
  execution_count?: number | null;
  ename?: string;
  evalue?: string;
  traceback?: string[];
}

/** A cell as a notebook file has it. */
export interface Cell {
  cell_type: string;
  source: string | string[];
  id?: string;
  metadata?: Json;
  attachments?: Json;
  execution_count?: number | null;
  outputs?: Output[];
}

export interface Query {
  file: string;
  always: boolean;
}

export interface Content {
  editor: string;
  dirty: boolean;
  ours: boolean;
  current?: boolean;
  unbroken: boolean;
  shows_runs: boolean;
  focused: number;
  notebook?: Json;
  handles?: number[];
  cell?: number;
  selection?: string;
}

export interface Update {
  handle: number;
  was?: string;
  splices?: { at: number; remove: number; insert: string }[];
  cell?: Cell;
  keys?: string[];
  outputs: boolean;
  running?: boolean;
}

export interface Change {
  file: string;
  update?: Update[];
  remove?: { handle: number; was: string }[];
  insert?: { below: number; cells: Cell[] }[];
  metadata?: Json;
  nbformat_minor?: number;
}

export type Result = "" | "taken" | "saved" | "not saved";

/** A view has one for each cell, in their order. */
export interface Mark {
  id: string;
  state: "" | "fresh" | "stale" | "unrun" | "unknown" | "failed";
  reasons?: string[];
  cause?: number;
  credit?: string;
}

export interface Finding {
  index: number;
  line: number;
  rule: string;
  message: string;
  fix: string;
}

export interface Variable {
  name: string;
  kind: string;
  value: string;
}

export interface View {
  problem?: string;
  count: string;
  plan?: string;
  busy: boolean;
  marks?: Mark[];
  findings?: Finding[];
  variables?: Variable[];
  widgets?: Record<string, string>;
}

export type Action = "run" | "runNeeded" | "runStale" | "undo" | "verify" | "interrupt" | "restart";

export interface Question {
  text: string;
  detail?: string;
  choices: string[];
  modal: boolean;
}

export interface Prompt {
  text: string;
  password: boolean;
}

export interface Notice {
  level: "information" | "warning" | "failure";
  text: string;
}
