package script

import (
	"path"
	"slices"
	"strings"
)

// tool is how a program takes its arguments. Each list is words with spaces between.
type tool struct {
	kind kind
	// files are the options whose value is a script, and chdirs those whose value is a folder to work in.
	files, chdirs string
	// valued are the other options that take a value.
	valued string
	// inline are the options after which no script follows.
	inline string
	// verbs are subcommands that come before the script or the command.
	verbs string
	// defaults are the scripts that it looks for unless one of files names another.
	defaults string
}

type kind int

const (
	// A runner's arguments are data, but for its options.
	runner kind = iota
	// An interpreter's first argument is a script.
	interpreter
	// A shell is an interpreter, whose -c is followed by a line.
	shell
	// A wrapper's arguments are a command.
	wrapper
)

// toolNamed is a function so that no other command pays for a table at its start.
func toolNamed(name string) (t tool, known bool) {
	switch name {
	case "sh", "bash", "dash", "zsh", "ksh", "ash", "fish":
		return tool{kind: shell, valued: "-o +o -O +O", files: "--rcfile --init-file", inline: "-n"}, true
	case ".", "source", "call", "lua", "luajit", "tclsh", "expect", "rscript", "julia", "elixir", "groovy", "nu", "bats":
		return tool{kind: interpreter, inline: "-e"}, true
	case "python", "pypy", "py":
		return tool{kind: interpreter, valued: "-W -X", inline: "-c"}, true
	case "node", "nodejs", "tsx", "ts-node", "zx":
		return tool{
			kind: interpreter, files: "-r --require --import --loader --env-file", inline: "-e --eval -p --print -c --check --test --run",
			valued: "-C --conditions --test-reporter --test-reporter-destination --test-name-pattern --tsconfig --project",
		}, true
	case "java":
		return tool{kind: interpreter, valued: "-cp -classpath --class-path -p --module-path --source", inline: "-jar"}, true
	case "cmake":
		return tool{files: "-P"}, true
	case "deno", "bun":
		return tool{kind: interpreter, verbs: "run", files: "--config --preload", chdirs: "--cwd"}, true
	case "ruby", "perl":
		return tool{kind: interpreter, valued: "-I -r", inline: "-e -E -c -ne -pe"}, true
	case "php":
		return tool{kind: interpreter, valued: "-d", files: "-c", inline: "-r -l"}, true
	case "pwsh", "powershell":
		return tool{kind: interpreter, valued: "-ExecutionPolicy"}, true
	case "awk", "gawk", "sed", "jq":
		return tool{files: "-f --file --from-file"}, true
	case "make", "gmake":
		return tool{files: "-f --file --makefile", chdirs: "-C --directory", defaults: "GNUmakefile makefile Makefile"}, true
	case "just":
		return tool{files: "-f --justfile", defaults: "justfile .justfile"}, true
	case "task":
		return tool{files: "-t --taskfile", chdirs: "-d --dir", defaults: "Taskfile.yml Taskfile.yaml Taskfile.dist.yml Taskfile.dist.yaml"}, true
	case "rake":
		return tool{files: "-f --rakefile", chdirs: "-C", defaults: "Rakefile Rakefile.rb"}, true
	case "nox":
		return tool{files: "-f --noxfile", defaults: "noxfile.py"}, true
	case "pytest", "tox", "jest", "vitest", "mocha", "playwright", "phpunit", "eslint", "golangci-lint", "ruff", "mypy":
		return tool{files: "-c --config --config-file --configuration --conf"}, true
	case "env", "exec", "command", "time", "nice", "nohup", "timeout", "sudo", "stdbuf", "xargs", "xvfb-run", "busybox", "cross-env", "npx", "bunx", "uvx", "cmd":
		return tool{kind: wrapper, valued: "-u -s -k -n -I -P --unset --signal --kill-after --package", chdirs: "-C --chdir", verbs: "/c"}, true
	case "uv", "poetry", "pipenv", "pdm", "hatch", "pixi", "conda", "bundle", "mise", "coverage", "npm", "pnpm", "yarn":
		return tool{
			kind: wrapper, verbs: "run exec dlx", chdirs: "-C --directory --dir --cwd --prefix",
			valued: "-n -p -w -F --name --python --with --extra --group --project --package --filter --workspace --source",
		}, true
	}
	return tool{}, false
}

// programName is the name of a program without its folder, its version and .exe.
func programName(text string) string {
	name := strings.TrimSuffix(strings.ToLower(path.Base(text)), ".exe")
	if short := strings.TrimRight(name, "0123456789."); short != "" {
		return short
	}
	return name
}

func isInterpreter(text string) bool {
	t, _ := toolNamed(programName(text))
	return text != "" && (t.kind == interpreter || t.kind == shell)
}

func listed(list, text string) bool { return slices.Contains(strings.Fields(list), text) }

// command reads a program and its arguments.
func (s *scanner) command(words []word) {
	if len(words) == 0 {
		return
	}
	first, args := words[0], words[1:]
	name := programName(first.text)
	s.Programs = append(s.Programs, name)
	if strings.Contains(first.text, "/") || listed(".bat .cmd .ps1 .py .sh", path.Ext(first.text)) {
		s.script(first)
	}
	switch t, known := toolNamed(name); {
	case name == "cd" || name == "pushd" || name == "popd":
		s.changeDir(args)
	case name == "eval" && len(args) > 0:
		s.run(args[0])
	case name == "go":
		s.goCommand(args)
	case known:
		dirs := s.dirs
		earlier := len(s.Scripts)
		s.arguments(t, args)
		if t.defaults != "" {
			s.taskFiles = append(s.taskFiles, Use{Scripts: s.Scripts[earlier:]}.Paths()...)
		} else if listed("npm pnpm yarn bun", name) {
			s.taskFiles = append(s.taskFiles, s.locate("package.json")...)
		}
		s.dirs = dirs
	case first.text == unknown: // as in `$PYTHON check.py`
		s.arguments(tool{kind: interpreter}, args)
	default:
		// A program that is not known may wrap another, as docker and bwrap do. To a
		// linter a script is data, so one that stands alone counts only after a likely wrapper.
		wraps := listed("docker podman bwrap firejail flock retry nix nix-shell devbox direnv dotenv doppler find parallel", name)
		if i := slices.IndexFunc(args, func(w word) bool {
			return isInterpreter(w.text) && w.text != "." && w.text != "source" || w.text == "make" ||
				wraps && listed(".sh .bash .py", path.Ext(w.text)) && strings.Contains(w.text, "/") && !strings.ContainsAny(w.text, "*:=")
		}); i >= 0 && !listed("echo printf grep test [ which", name) {
			s.command(args[i:])
		}
	}
}

// run reads a word that is a line for the shell, or the content of a file.
func (s *scanner) run(w word) {
	if strings.HasPrefix(w.text, contentOf) {
		s.script(w)
	} else {
		s.line(w.text, false)
	}
}

func (s *scanner) changeDir(args []word) {
	if len(args) > 0 && args[len(args)-1].text != "-" {
		s.left, s.dirs = append(s.left, s.dirs), s.locate(args[len(args)-1].text)
	} else if last := len(s.left) - 1; last >= 0 {
		s.left, s.dirs = s.left[:last], s.left[last]
	}
}

// goCommand reads what go runs that is not the code under test.
func (s *scanner) goCommand(args []word) {
	dirs := s.dirs
	if len(args) > 1 && args[0].text == "-C" {
		s.dirs, args = s.locate(args[1].text), args[2:]
	}
	if len(args) > 0 && args[0].text == "run" {
		s.goRun(args[1:])
	} else {
		s.arguments(tool{files: "-exec -toolexec -vettool"}, args)
	}
	s.dirs = dirs
}

// goRun reads the files or the folder that `go run` is given.
func (s *scanner) goRun(args []word) {
	for _, arg := range args {
		switch {
		case strings.HasSuffix(arg.text, ".go"):
			s.script(arg)
		case strings.HasPrefix(arg.text, "./"):
			s.script(word{text: arg.text + "/*.go"})
			return
		}
	}
}

func (s *scanner) arguments(t tool, args []word) {
	var files []word
	defer func() { // once the folder is known
		for _, file := range files {
			s.script(file)
		}
		for name := range strings.FieldsSeq(t.defaults) {
			if files == nil {
				s.script(word{text: name})
			}
		}
	}()
	isLine := false
	for i := 0; i < len(args); i++ {
		option, attached, joined := strings.Cut(args[i].text, "=")
		if t.kind == runner && !joined && len(option) > 2 && listed(t.files+" "+t.chdirs, option[:2]) {
			option, attached, joined = option[:2], option[2:], true
		}
		value := func() word {
			if joined || i+1 == len(args) {
				return word{text: attached}
			}
			i++
			return args[i]
		}
		flags := t.kind == shell && len(option) > 1 && option[0] == '-' && option[1] != '-' // as in -euo
		switch {
		case listed(t.files, option):
			files = append(files, value())
		case listed(t.chdirs, option):
			s.dirs = s.locate(value().text)
		case listed(t.inline, option):
			return
		case listed(t.valued, option), flags && strings.HasSuffix(option, "o"):
			value()
		case flags:
			isLine = isLine || strings.Contains(option, "c")
		case (option == "-m" || t.kind == interpreter && listed("-um -Im -Em -Bm -Om -sm -Pm", option)) && t.kind != runner && i+1 < len(args):
			s.module(args[i+1:])
			return
		case t.kind == runner, strings.HasPrefix(option, "-"), listed(t.verbs, option):
		case t.kind == wrapper && (joined || strings.Trim(option, "0123456789.smh") == "" && option != "sh"): // a variable, or a time
		case t.kind == wrapper:
			s.command(args[i:])
			return
		case isLine:
			s.run(args[i])
			return
		default:
			s.script(args[i])
			return
		}
	}
}

// module reads what follows `python -m`. Python looks in the working folder first.
func (s *scanner) module(words []word) {
	name := strings.ReplaceAll(words[0].text, ".", "/")
	s.script(word{text: name + ".py"})
	s.script(word{text: name + "/__main__.py"})
	s.command(words)
}
