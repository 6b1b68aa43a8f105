// Runs the pinned openspec's command line many times in one process. The argument
// names a JSON file of folders and argument lists; the results go to standard output.
import { readFileSync } from "node:fs";
import { program } from "../node_modules/@fission-ai/openspec/dist/cli/index.js";

const { Dirs, Runs } = JSON.parse(readFileSync(process.argv[2], "utf8"));
const results = [];
for (const [i, dir] of Dirs.entries()) {
  let stdout = "";
  console.log = (line) => (stdout += line + "\n");
  process.chdir(dir);
  await program.parseAsync(Runs[i], { from: "user" });
  results.push({ stdout, exit: process.exitCode ?? 0 });
  process.exitCode = 0;
}
process.stdout.write(JSON.stringify(results));
