//go:build wasip1

// Guest is a module for testing the host. It speaks the ABI by hand, as
// docs/reference/abi.md describes it, and does whatever its plugin name says.
package main

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"time"
)

const pass = `{"verdict":"pass","findings":[]}`

type message struct {
	Plugin string `json:"plugin"`
	Config struct {
		// Ask are requests to send first. Their replies are printed in base64,
		// as a JSON string on each line, unless Quiet.
		Ask   []string `json:"ask"`
		Quiet bool     `json:"quiet"`
		Say   string   `json:"say"`
		Size  int      `json:"size"`
	} `json:"config"`
}

var (
	initialized bool
	calls       int
	hoard       [][]byte
)

func init() { initialized = true }

func main() { panic("main never runs") }

//go:wasmexport describe
func describe() int32 {
	return output(`{"abi":1,"plugins":[{"name":"say","kind":"gate","version":"1.0.0","capabilities":["repo.read:docs/**"]}]}`)
}

//go:wasmexport call
func call() int32 {
	var m message
	whole := input()
	if err := json.Unmarshal(whole, &m); err != nil {
		errorSet(store(err.Error()))
		return 1
	}
	for _, request := range m.Config.Ask {
		if reply := ask(request); !m.Config.Quiet {
			fmt.Println(encode(reply))
		}
	}

	switch m.Plugin {
	case "say":
		return output(m.Config.Say)
	case "echo":
		return output(string(whole))
	case "count":
		calls++
		remembered := varGet(store("key")) != 0
		varSet(store("key"), store("value"))
		return output(encode([]any{initialized, calls, remembered}))
	case "world":
		return output(encode(world()))
	case "print":
		fmt.Println("to stdout")
		fmt.Fprintln(os.Stderr, "to stderr")
		logInfo(store("to the log"))
	case "loop":
		for {
		}
	case "recurse":
		recurse(0)
	case "hoard":
		for {
			hoard = append(hoard, make([]byte, 1<<20))
		}
	case "hoard-kernel":
		alloc(uint64(m.Config.Size))
	case "hoard-both":
		hoard = append(hoard, make([]byte, m.Config.Size))
		alloc(uint64(m.Config.Size))
	case "hoard-variables":
		varSet(store("key"), alloc(2<<20))
	case "flood-output":
		outputSet(alloc(uint64(m.Config.Size)), uint64(m.Config.Size))
		return 0
	case "flood-log":
		for {
			fmt.Println(strings.Repeat("x", 1000))
		}
	case "flood-calls":
		for request := store(m.Config.Say); ; {
			free(sluiceCall(request))
		}
	case "huge-request":
		sluiceCall(alloc(uint64(m.Config.Size)))
	case "wild-request":
		reply := sluiceCall(1 << 40)
		return output(string(load(reply, length(reply), loadU64, loadU8)))
	case "wild-load":
		loadU64(1 << 31)
	case "wild-output":
		outputSet(1<<31, 100)
		return 0
	case "panic":
		fmt.Println(strings.Repeat("chatter\n", 2000))
		_ = hoard[len(m.Plugin)]
	case "exit":
		output(pass)
		os.Exit(m.Config.Size)
	case "status":
		output(pass)
		return 7
	case "error":
		errorSet(store(m.Config.Say))
	case "freed-error":
		handle := store("lost")
		errorSet(handle)
		free(handle)
		return 1
	}
	return output(pass)
}

func recurse(depth int) int { return recurse(depth+1) + 1 }

// world reports all that WASI and Extism show of the outside.
func world() map[string]any {
	start := time.Now()
	time.Sleep(15 * time.Second)
	stdin, _ := io.ReadAll(os.Stdin)
	_, errRoot := os.ReadDir("/")
	_, errHere := os.ReadDir(".")
	return map[string]any{
		"env": len(os.Environ()), "args": len(os.Args), "stdin": len(stdin),
		"files": errRoot == nil || errHere == nil, "config": configGet(store("key")) != 0,
		"day": start.UTC().Format(time.DateOnly), "random": rand.Text(),
	}
}

func encode(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}
