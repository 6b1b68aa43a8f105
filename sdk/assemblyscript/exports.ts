// The compiler's entry: what a module exports, made of what the author's gate.ts does.

import { evaluate, gate } from "../gate";
import { readInput, writeOutput } from "./host";
import { Input } from "./input";
import { Json } from "./json";
import { ABI } from "./types";

export function describe(): i32 {
  writeOutput(Json.object().set("abi", Json.of(ABI)).set("plugins", Json.array([gate.manifest()])));
  return 0;
}

export function call(): i32 {
  const request = readInput();
  const name = request.get("plugin").text;
  const method = request.get("method").text;
  if (name != gate.name || method != "evaluate") throw new Error(`this module has no plugin "${name}" with the method "${method}"`);
  gate.configure(request.get("config"));
  writeOutput(evaluate(new Input(request.get("input"))).toJson());
  return 0;
}
