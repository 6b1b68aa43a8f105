// Package text decides which files gates read as text, and decodes them. The host
// and sdktest both use it, so the two cannot disagree.
package text

import (
	"bytes"
	"path"
	"slices"
	"strings"
	"unicode/utf8"
)

// Probe is how many of a file's first bytes decide whether it is text. Git looks
// as far for a NUL byte.
const Probe = 8000

// Is reports whether a file with this name and these first bytes is text. Git
// calls any file with a NUL byte binary, but interpreters run such files. So it
// is still text if it is named like source code, starts with "#!", is UTF-16, or
// has nothing else of a binary format about it.
func Is(name string, start []byte) bool {
	start = start[:min(len(start), Probe)]
	switch {
	case bytes.IndexByte(start, 0) < 0:
		return true
	case bytes.HasPrefix(start, []byte("\x00GITCRYPT\x00")): // encrypted under its plain name
		return false
	}
	return isSourceName(name) || bytes.HasPrefix(start, []byte("#!")) || IsUTF16(start) || looksPlain(start)
}

// looksPlain allows the three NULs that pad a character of UTF-32. The fields of
// binary formats, tar's among them, have longer runs or other control bytes.
func looksPlain(start []byte) bool {
	control := func(c byte) bool { return c < ' ' && !strings.ContainsRune("\x00\t\n\v\f\r\x1b", rune(c)) }
	const shortestText = 8
	return len(start)-bytes.Count(start, []byte{0}) >= shortestText &&
		!bytes.Contains(start, make([]byte, 4)) && !slices.ContainsFunc(start, control)
}

// sourceNames are extensions, and the whole names of files that have none.
const sourceNames = `asm asp aspx astro awk bash bat bazel bzl c cc cfg cjs clj cljs cmake cmd coffee conf cpp cs cshtml csproj
	css csv cts cxx dart dockerfile ejs el elm env erb erl ex exs fish fs gemfile gemspec go gradle graphql groovy h hbs hcl hh
	hpp hs htm html ini ipynb java jenkinsfile jl js json json5 jsonc jsp jsx justfile kt kts less lisp lua m makefile md mdx
	mjs mk ml mm mts nim nix php phtml pl pm properties proto ps1 psd1 psm1 py pyi pyw r rake rakefile rb rs rst sass scala scm
	scss sh sol sql svelte svg swift tcl tex tf tfvars tmpl toml ts tsx twig txt vb vbs vim vue xhtml xml yaml yml zig zsh`

func isSourceName(name string) bool {
	base := strings.ToLower(path.Base(name))
	return slices.Contains(strings.Fields(sourceNames), base[strings.LastIndexByte(base, '.')+1:])
}

// IsUTF16 reports whether a file's first bytes are a byte order mark and UTF-16.
func IsUTF16(start []byte) bool {
	start = start[:min(len(start), Probe)]
	order := byteOrder(start)
	if order == nil || bytes.IndexByte(start, 0) < 0 {
		return false
	}
	decoded, _ := appendUTF8(nil, start[2:], order)
	return !bytes.ContainsRune(decoded, utf8.RuneError)
}
