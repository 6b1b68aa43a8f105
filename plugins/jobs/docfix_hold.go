package main

import (
	"path"
	"slices"
	"strings"

	"github.com/sluice/sluice/sdk"
	"github.com/sluice/sluice/sdk/abi"
)

// instructions are the files that agents obey, and that can import others with "@path".
const instructions = "**/{AGENT,AGENTS,CLAUDE,GEMINI,QWEN,CRUSH,WARP,CONVENTIONS}{,.*}.md"

// alwaysHeld are what agents obey, what people follow in an emergency, and the record of what they have
// decided. A pattern ignores letter case, and one that ends in a plain name selects a folder's files.
var alwaysHeld = []string{
	instructions,
	"**/.{agent,agents,aiassistant,amazonq,augment,claude,claude-plugin,clinerules,codex,continue,cursor,gemini,junie,kilocode,kiro,opencode,openhands,qwen,roo,sluice,trae,windsurf}",
	"**/.{cursorrules,goosehints,roorules,rules,windsurfrules}", "**/*.mdc",
	"**/.github/{agents,chatmodes,instructions,prompts}", "**/copilot-instructions.md", "**/*.{agent,chatmode,instructions,prompt}.md",
	"**/SKILL.md", "**/{skill,skills}",
	"**/*{run,play}{,-,_}book*", "**/*{run,play}{,-,_}book*/**",
	"**/{adr,adrs,decisions,rfcs}", "**/*{decision-record,decision_record,decision-log,architecture-decision}*/**",
	"**/adr{-,_,[0-9]}*", "**/*.adr.md", "**/{adr,decisions,decision-log}.*",
}

// maxHeld is how many patterns a run may have. With more, docfix holds everything.
const maxHeld = 200

// held returns the patterns that only a person may merge. To those that it always holds it adds the
// user's, the folder of each skill, and each file that agents' instructions import.
func held(in *sdk.JobInput, more []sdk.Pattern) ([]string, error) {
	hold := slices.Clone(alwaysHeld)
	for _, pattern := range more {
		hold = append(hold, pattern.String())
	}
	skills, err := in.ListFiles(sdk.Head, "**/SKILL.md")
	if err != nil {
		return nil, err
	}
	for _, skill := range skills {
		if folder := path.Dir(skill); !abi.MatchAny(alwaysHeld, folder+"/any") {
			hold = append(hold, literal(folder)+"/**")
		}
	}
	obeyed, err := in.ListFiles(sdk.Head, instructions)
	if err != nil {
		return nil, err
	}
	files, err := in.ListFiles(sdk.Head)
	for i := 0; err == nil && i < len(obeyed); i++ { // an import can have imports
		var text string
		text, err = in.ReadFile(sdk.Head, obeyed[i])
		for word := range strings.FieldsSeq(text) {
			name, imports := strings.CutPrefix(strings.Trim(word, "(),;:*_"), "@")
			name = path.Join(path.Dir(obeyed[i]), strings.TrimRight(name, "."))
			if _, exists := slices.BinarySearch(files, name); imports && exists && !slices.Contains(obeyed, name) {
				obeyed, hold = append(obeyed, name), append(hold, literal(name))
			}
		}
	}
	if len(hold) > maxHeld {
		return []string{"**"}, err
	}
	return hold, err
}
