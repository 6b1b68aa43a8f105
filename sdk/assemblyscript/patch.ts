import { Finding } from "./result";

/** What a change did to a line. Each is the mark that a diff gives it. */
export enum LineKind { Added = 0x2b, Removed = 0x2d, Unchanged = 0x20 }

export class Line {
  constructor(
    readonly kind: LineKind,
    readonly path: string,
    /** From 1, in the file after the change. 0 for a removed line. */
    readonly number: i32,
    /** From 1, in the file before the change. 0 for an added line. */
    readonly oldNumber: i32,
    /** With no line ending, LF or CRLF, and no byte order mark. */
    readonly text: string,
  ) {}

  /** Makes a finding about the line or, if it was removed, its file. */
  finding(message: string): Finding {
    return new Finding(message, this.path, this.number);
  }
}

/** What a change did to one file, as the hunks of a unified diff. */
export class Patch {
  constructor(readonly path: string, readonly text: string) {}

  /** Returns the changed lines, with up to three unchanged ones around each run. */
  lines(): Line[] {
    const lines: Line[] = [];
    const rows = this.text.split("\n");
    let nextOld = 0;
    let next = 0;
    for (let i = 0; i < rows.length; i++) {
      const row = rows[i];
      const kind = row.charCodeAt(0);
      if (row.startsWith("@@ -")) { // as in "@@ -12,3 +14,5 @@"
        nextOld = i32.parse(row.substring(4), 10);
        next = i32.parse(row.substring(row.indexOf("+") + 1), 10);
      } else if (kind == LineKind.Added || kind == LineKind.Removed || kind == LineKind.Unchanged) {
        const oldNumber = kind == LineKind.Added ? 0 : nextOld++;
        const number = kind == LineKind.Removed ? 0 : next++;
        const start = (number == 1 || oldNumber == 1) && row.startsWith("\ufeff", 1) ? 2 : 1;
        const end = row.endsWith("\r") ? row.length - 1 : row.length;
        lines.push(new Line(kind, this.path, number, oldNumber, row.substring(start, end)));
      }
    }
    return lines;
  }
}
