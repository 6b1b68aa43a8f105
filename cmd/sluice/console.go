package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"reflect"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/mattn/go-colorable"
	"golang.org/x/term"

	"github.com/sluice/sluice/host/sys/safetext"
)

// console writes for people. Titles, findings and output come from agents and
// plugins, so every value that it prints is escaped: none can move the cursor,
// forge a line or change a colour.
type console struct {
	w                io.Writer
	terminal, colour bool
	// failure is the first error in writing.
	failure error
}

func newConsole(file *os.File) *console {
	terminal := term.IsTerminal(int(file.Fd()))
	colour := terminal && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	return &console{w: colorable.NewColorable(file), terminal: terminal, colour: colour}
}

func (c *console) Write(p []byte) (int, error) {
	n, err := c.w.Write(p)
	c.failure = cmp.Or(c.failure, err)
	return n, err
}

// styled is text with a graphic rendition. All codes have two digits, so that
// they add the same width to every cell of a table.
type styled struct{ code, text string }

func plain(text string) styled  { return styled{"39", text} }
func bold(text string) styled   { return styled{"01", text} }
func dim(text string) styled    { return styled{"02", text} }
func red(text string) styled    { return styled{"31", text} }
func green(text string) styled  { return styled{"32", text} }
func yellow(text string) styled { return styled{"33", text} }
func cyan(text string) styled   { return styled{"36", text} }

func (c *console) render(s styled) string {
	if !c.colour {
		return safetext.Line(s.text)
	}
	return "\x1b[" + s.code + "m" + safetext.Line(s.text) + "\x1b[0m"
}

// print formats as [fmt.Printf] does, with each argument escaped.
func (c *console) print(format string, args ...any) {
	for i, arg := range args {
		if s, ok := arg.(styled); ok {
			args[i] = c.render(s)
		} else if value := reflect.ValueOf(arg); value.Kind() == reflect.String {
			args[i] = safetext.Line(value.String())
		}
	}
	fmt.Fprintf(c, format, args...)
}

func (c *console) line(format string, args ...any) { c.print(format+"\n", args...) }

// text prints a label and text that may have several lines.
func (c *console) text(label styled, text string) {
	first, rest, _ := strings.Cut(text, "\n")
	c.line("%s %s", label, first)
	c.block("  ", rest)
}

// block prints the lines of text, each after the margin.
func (c *console) block(margin, text string) {
	for line := range strings.Lines(text) {
		c.line("%s%s", margin, strings.TrimRight(line, "\r\n"))
	}
}

// diff prints a unified diff. Into a pipe it goes byte for byte, so that git can
// apply it.
func (c *console) diff(text string) {
	if !c.terminal {
		fmt.Fprint(c, text)
		return
	}
	styles := map[byte]func(string) styled{'+': green, '-': red, '@': cyan, ' ': plain}
	for line := range strings.Lines(text) {
		style, ok := styles[line[0]]
		if !ok || strings.HasPrefix(line, "+++ ") || strings.HasPrefix(line, "--- ") {
			style = bold
		}
		c.line("%s", style(strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")))
	}
}

// table aligns rows in columns.
type table struct {
	console *console
	columns *tabwriter.Writer
}

// table starts a table, with a row of headings if any are given. End it with
// flush.
func (c *console) table(headings ...string) table {
	t := table{c, tabwriter.NewWriter(c, 0, 0, 2, ' ', 0)}
	cells := make([]styled, len(headings))
	for i, heading := range headings {
		cells[i] = dim(heading)
	}
	if len(cells) > 0 {
		t.row(cells...)
	}
	return t
}

func (t table) row(cells ...styled) {
	rendered := make([]string, len(cells))
	for i, cell := range cells {
		rendered[i] = strings.ReplaceAll(t.console.render(cell), "\t", " ")
	}
	fmt.Fprintln(t.columns, strings.Join(rendered, "\t"))
}

// field adds a labelled value, a row for each of its lines. An empty one has none.
func (t table) field(label string, values ...string) {
	for line := range strings.Lines(strings.Join(values, "\n")) {
		t.row(dim(label), plain(strings.TrimRight(line, "\r\n")))
		label = ""
	}
}

func (t table) flush() { _ = t.columns.Flush() } // the console keeps the failure

// count words a number of things, as in "1 task" and "2 tasks".
func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return strconv.Itoa(n) + " " + noun + "s"
}

func joined[S ~string](values []S) string {
	parts := make([]string, len(values))
	for i, value := range values {
		parts[i] = string(value)
	}
	return strings.Join(parts, ", ")
}
