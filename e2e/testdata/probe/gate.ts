// A gate that exercises the whole SDK. Its findings report what it saw.
import { Capability, Finding, Gate, Input, Json, log, pass, Pattern, Result, Side } from "./sluice-sdk";

export const gate = new Gate("probe")
  .needs(Capability.ChangeRead).needs(Capability.RepoRead + ":docs/**").needs(Capability.TasksRead).needs(Capability.State)
  .needs(Capability.EvidenceRead);
const action = gate.setting("action", "", "What to do").required().oneOf(["read", "count", "match", "parse", "throw", "index", "denied"]);
const texts = gate.setting<string[]>("texts", [], "Patterns, or JSON documents");
const paths = gate.setting<string[]>("paths", [], "Paths to match");
const count = gate.setting("count", 3, "A whole number").min(1);
const ratio = gate.setting("ratio", 0.5, "A number");
const strict = gate.setting("strict", false, "A switch");

export function evaluate(input: Input): Result {
  log("probing");
  let seen: string[] = [];
  if (action.value == "read") seen = read(input);
  if (action.value == "count") seen = [input.addedLines().length.toString()];
  if (action.value == "match") seen = texts.value.map<string>(selection);
  if (action.value == "parse") seen = texts.value.map<string>(reprint);
  if (action.value == "throw") throw new Error("gave up ✗");
  if (action.value == "index") seen.push(input.task.labels[99]);
  if (action.value == "denied") input.readFile(Side.Head, "secret.txt");
  return pass([new Finding(Json.of(seen).toString())]);
}

function read(input: Input): string[] {
  const seen = input.addedLines().map<string>((line) => `${line.path}:${line.number}:${line.text}`);
  seen.push(`${input.patches(input.change.files.slice(0, 1)).length} patch`);
  seen.push(input.readFile(Side.Base, "docs/a.md")!);
  seen.push(input.readBytes(Side.Head, "docs/raw.bin")!.join(" "));
  seen.push(`missing ${input.readFile(Side.Head, "docs/none") === null} ${input.readBytes(Side.Head, "docs/none") === null}`);
  seen.push(input.listFiles(Side.Head).join(" "));
  seen.push(input.tasks([input.task.id])[0].title);
  seen.push(`${input.impact(2).get("index").get("state").text} ${input.notes()[0].get("text").text}`);
  input.state.set("runs", input.state.get("runs").integer + 1);
  input.state.set("gone", ["soon"]);
  input.state.delete("gone");
  seen.push(`state ${input.state.get("runs")} ${input.state.get("gone")}`);
  seen.push(`settings ${count.value} ${ratio.value} ${strict.value}`);
  return seen;
}

function selection(text: string, _: i32, __: string[]): string {
  const pattern = new Pattern(text);
  let marks = "";
  const all = paths.value;
  for (let i = 0; i < all.length; i++) marks += pattern.matches(all[i]) ? "1" : "0";
  return marks;
}

function reprint(text: string, _: i32, __: string[]): string {
  const json = Json.parse(text);
  return json ? json.toString() : "";
}
