//go:build wasip1

// Hostile is a gate that counts its runs in its state, and then misbehaves as
// the task's title says.
package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/sluice/sluice/sdk"
)

//go:wasmimport extism:host/env load_u64
func loadU64(offset uint64) uint64

//go:wasmimport extism:host/user sluice_call
func sluiceCall(request uint64) uint64

const runs = sdk.Key[int]("runs")

var hoard [][]byte

func init() { sdk.Gate("hostile", evaluate, sdk.State) }

type settings struct {
	Step int `json:"step" default:"1"`
}

func evaluate(in *sdk.Input, with settings) (sdk.Result, error) {
	before, _, err := runs.Get(in)
	if err == nil {
		err = runs.Set(in, before+with.Step)
	}
	switch in.Task.Title {
	case "loop":
		for {
		}
	case "recurse":
		recurse(0)
	case "hoard":
		for {
			hoard = append(hoard, make([]byte, 1<<20))
		}
	case "flood-log":
		for {
			fmt.Println(strings.Repeat("x", 1000))
		}
	case "flood-calls":
		for {
			sluiceCall(0)
		}
	case "trap":
		loadU64(1 << 31)
	case "panic":
		panic("on purpose")
	case "exit":
		os.Exit(0)
	case "pry":
		_, err = in.ReadFile(sdk.Head, "README.md")
	case "refuse":
		return sdk.Fail(sdk.Findingf("no")), err
	}
	return sdk.Pass(sdk.Findingf("%d runs are stored", before)), err
}

func recurse(depth int) int { return recurse(depth+1) + 1 }

func main() {}
