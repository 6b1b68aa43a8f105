import { Capability, failIfAny, Finding, Gate, Input, Result } from "./sluice-sdk";

export const gate = new Gate("__NAME__")
  .description("Refuses added lines that hold a marker of unfinished work")
  .version("0.1.0")
  .rule("__NAME__.marker", "An added line holds the marker")
  .needs(Capability.ChangeRead);

// Each setting is a key of the policy's "with" value.
const marker = gate.setting("marker", "FIXME", "The text that no added line may hold");

export function evaluate(input: Input): Result {
  const findings = input
    .addedLines()
    .filter((line) => line.text.includes(marker.value))
    .map<Finding>((line) => line.finding(`finish this, then remove the ${marker.value}`).under("__NAME__.marker"));
  return failIfAny(findings);
}
