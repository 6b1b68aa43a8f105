// npm-deps holds each dependency that a change adds to a package.json, or
// changes there, to the team's rules. Those already there are left alone.

import { Capability, failIfAny, File, FileStatus, Finding, Gate, Input, Json, Line, LineKind, matches, Result, Side } from "./sluice-sdk";

const MANIFESTS = "**/package.json";
const SECTIONS = ["dependencies", "devDependencies", "optionalDependencies"];
/** The starts of versions that mean a package of this repository. */
const LOCAL = ["workspace:", "catalog:", "file:", "link:"];

export const gate = new Gate("npm-deps")
  .description("New npm dependencies are pinned, come from the registry, and are not denied")
  .version("1.0.0")
  .needs(`${Capability.RepoRead}:${MANIFESTS}`)
  .needs(`${Capability.ChangeRead}:${MANIFESTS}`);

const deny = gate.setting<string[]>("deny", [], "Packages that may not be added");
const exact = gate.setting("exact", true, "Refuse ranges and tags, such as ^1.2.0 and latest");

export function evaluate(input: Input): Result {
  const manifests = input.change.files.filter((file) => matches(MANIFESTS, file.path) && file.status != FileStatus.Deleted);
  const findings: Finding[] = [];
  for (let i = 0; i < manifests.length; i++) judgeManifest(input, manifests[i], findings);
  return failIfAny(findings);
}

function judgeManifest(input: Input, file: File, findings: Finding[]): void {
  const after = readJson(input, Side.Head, file.path);
  if (!after) {
    findings.push(new Finding("this is not valid JSON", file.path));
    return;
  }
  const before = readJson(input, Side.Base, matches(MANIFESTS, file.oldPath) ? file.oldPath : file.path);
  const patches = input.patches([file]);
  const lines: Line[] = patches.length > 0 ? patches[0].lines() : [];
  for (let s = 0; s < SECTIONS.length; s++) {
    const section = after.get(SECTIONS[s]);
    const names = section.keys;
    for (let i = 0; i < names.length; i++) {
      const version = section.get(names[i]).text;
      if (before && before.get(SECTIONS[s]).get(names[i]).text == version) continue;
      const message = objection(names[i], version);
      if (message != "") findings.push(new Finding(message, file.path, lineOf(names[i], lines)));
    }
  }
}

/** Returns what is wrong with a dependency, or "". */
function objection(name: string, version: string): string {
  if (deny.value.includes(name)) return `${name} is denied here; use another package`;
  for (let i = 0; i < LOCAL.length; i++) {
    if (version.startsWith(LOCAL[i])) return "";
  }
  if (version.includes(":") || version.includes("/")) return `${name} is an alias, a URL or a repository; use its published version`;
  if (exact.value && !isExact(version)) return `${name} is "${version}"; pin one version, such as "1.2.3"`;
  return "";
}

function isExact(version: string): bool {
  const numbers = version.replaceAll("+", "-").split("-", 1).join("").split(".");
  return !version.includes(" ") && !version.includes("|") && numbers.length == 3 && numbers.every((part) => i32.parse(part, 10).toString() == part);
}

function readJson(input: Input, side: Side, path: string): Json | null {
  const text = input.readFile(side, path);
  if (text === null) return null;
  return Json.parse(text.startsWith("\ufeff") ? text.substring(1) : text);
}

function lineOf(name: string, lines: Line[]): i32 {
  for (let i = 0; i < lines.length; i++) {
    if (lines[i].kind == LineKind.Added && lines[i].text.includes(`"${name}"`)) return lines[i].number;
  }
  return 0;
}
