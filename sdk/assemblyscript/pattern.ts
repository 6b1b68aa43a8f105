// Path patterns, in the syntax of docs/guides/policy.md. The end-to-end tests hold this
// to the same answers as sdk/abi.

const MAX_BYTES = 4096;
const MAX_ALTERNATIVES = 256;

/** Reports whether a pattern selects a path. An invalid pattern selects nothing. */
export function matches(pattern: string, path: string): bool {
  return new Pattern(pattern).matches(path);
}

export function matchesAny(patterns: string[], path: string): bool {
  for (let i = 0; i < patterns.length; i++) {
    if (matches(patterns[i], path)) return true;
  }
  return false;
}

/** A pattern that is read once, to match many paths. */
export class Pattern {
  private globs: Glob[] = [];

  constructor(text: string) {
    const folded = fold(text.replaceAll("\\", "/"));
    const alternatives: string[] = text != "" && String.UTF8.byteLength(text) <= MAX_BYTES ? expandBraces(folded) : [];
    for (let i = 0; i < alternatives.length; i++) {
      this.add(alternatives[i].replaceAll("[!", "[^"), true);
      if (alternatives[i].includes("[")) this.add(alternatives[i], false);
    }
    // A pattern also selects the path that is spelt like it.
    if (alternatives.length > 1) this.add(folded, false);
  }

  matches(path: string): bool {
    const names = fold(path).split("/").map<i32[]>((name) => codePoints(name));
    for (let i = 0; i < this.globs.length; i++) {
      if (walk<Segment, i32[]>(this.globs[i].segments, names, this.globs[i].folder)) return true;
    }
    return false;
  }

  /** Keeps one reading of the pattern, unless its brackets should be sets and are not. */
  private add(reading: string, sets: bool): void {
    const names = reading.split("/").filter((name) => name != "" && name != ".");
    const segments: Segment[] = [];
    for (let i = 0; i < names.length; i++) {
      const steps = parseName(codePoints(names[i]), sets);
      if (!steps) return;
      segments.push(new Segment(names[i] == "**", steps));
    }
    const last = names.length > 0 ? names[names.length - 1] : "";
    this.globs.push(new Glob(segments, reading.endsWith("/") || !(last.includes("*") || last.includes("?"))));
  }
}

class Glob {
  /** With folder, all beneath a matching path matches too. */
  constructor(readonly segments: Segment[], readonly folder: bool) {}
}

/** Takes one name of a path or, as a star, any number. */
class Segment {
  constructor(readonly star: bool, private steps: Step[]) {}

  takes(name: i32[]): bool {
    return walk<Step, i32>(this.steps, name, false);
  }
}

/** Takes one character of a name or, as a star, any number. */
class Step {
  /** The ranges are pairs of a first and a last character. */
  constructor(readonly star: bool, private negated: bool, private ranges: i32[]) {}

  takes(code: i32): bool {
    for (let i = 0; i < this.ranges.length; i += 2) {
      if (this.ranges[i] <= code && code <= this.ranges[i + 1]) return !this.negated;
    }
    return this.negated;
  }
}

/** The usual wildcard walk: on a mismatch only the latest star needs to take one more. */
function walk<S, E>(steps: S[], elements: E[], prefixSuffices: bool): bool {
  let step = 0, star = -1, starElement = 0;
  for (let element = 0; element < elements.length; ) {
    const ended = step == steps.length;
    if (ended && prefixSuffices) return true;
    if (!ended && steps[step].star) {
      star = step++;
      starElement = element;
    } else if (!ended && steps[step].takes(elements[element])) {
      step++;
      element++;
    } else if (star >= 0) {
      step = star + 1;
      element = ++starElement;
    } else {
      return false;
    }
  }
  while (step < steps.length && steps[step].star) step++;
  return step == steps.length;
}

enum Mark { Star = 0x2a, Dash = 0x2d, Any = 0x3f, Open = 0x5b, Close = 0x5d, Not = 0x5e }

/** Returns null for a malformed set. */
function parseName(codes: i32[], sets: bool): Step[] | null {
  const steps: Step[] = [];
  for (let i = 0; i < codes.length; i++) {
    const code = codes[i];
    if (code == Mark.Star || code == Mark.Any) {
      steps.push(new Step(code == Mark.Star, true, []));
    } else if (code != Mark.Open || !sets) {
      steps.push(new Step(false, false, [code, code]));
    } else {
      const close = codes.indexOf(Mark.Close, i);
      if (close < 0) return null;
      const negated = codes[i + 1] == Mark.Not;
      const ranges: i32[] = [];
      for (i += negated ? 2 : 1; i < close; i++) {
        ranges.push(codes[i]);
        if (codes[i + 1] == Mark.Dash) i += 2;
        ranges.push(codes[i]);
      }
      if (ranges.length == 0 || ranges.includes(Mark.Dash) || ranges.includes(Mark.Close)) return null;
      steps.push(new Step(false, negated, ranges));
    }
  }
  return steps;
}

/** Spells out every "{a,b}", or returns nothing if there are too many. */
function expandBraces(text: string): string[] {
  const done: string[] = [];
  const pending = [text];
  while (pending.length > 0) {
    const next = pending.pop();
    const cuts = firstGroup(next);
    if (cuts.length == 0) done.push(next);
    for (let i = 1; i < cuts.length; i++) {
      pending.push(next.substring(0, cuts[0]) + next.substring(cuts[i - 1] + 1, cuts[i]) + next.substring(cuts[cuts.length - 1] + 1));
    }
    if (done.length + pending.length > MAX_ALTERNATIVES) return [];
  }
  return done;
}

/** Returns where the braces and commas are of the first group of choices to close. */
function firstGroup(text: string): i32[] {
  const open: i32[][] = [];
  for (let i = 0; i < text.length; i++) {
    const mark = text.charAt(i);
    if (mark == "{") {
      open.push([i]);
    } else if (mark == "," && open.length > 0) {
      open[open.length - 1].push(i);
    } else if (mark == "}" && open.length > 0) {
      const cuts = open.pop();
      if (cuts.length > 1) return cuts.concat([i]);
    }
  }
  return [];
}

function codePoints(text: string): i32[] {
  const codes: i32[] = [];
  for (let i = 0; i < text.length; i++) {
    const code = text.codePointAt(i);
    codes.push(code);
    if (code > 0xffff) i++;
  }
  return codes;
}

/** Lowers each character by itself, as the host does: toLowerCase treats these two specially. */
function fold(text: string): string {
  return text.replaceAll("Σ", "σ").replaceAll("İ", "i").toLowerCase();
}
