package common

import (
	"cmp"
	"fmt"
	"iter"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/sluice/sluice/sdk/abi"
)

const (
	// maxButtons is five rows of five on Discord, and one block on Slack.
	maxButtons  = 25
	recommended = " (recommended)"
	ellipsis    = "…"
)

// Escaper yields each character of a text in the form in which a service shows it as it is.
type Escaper func(text string) iter.Seq[string]

// Verbatim is the [Escaper] for a field that has no markup.
func Verbatim(text string) iter.Seq[string] { return strings.SplitSeq(text, "") }

// Length counts UTF-16 units. Both services state their limits in "characters" without saying which,
// and no text has more code points than this.
func Length(text string) (units int) {
	for _, r := range text {
		units += utf16.RuneLen(r)
	}
	return units
}

// Fit escapes a text. If the result is longer than limit, it ends with an ellipsis after the last
// character that fits whole.
func (escape Escaper) Fit(text string, limit int) string {
	var fitted strings.Builder
	length, cut := 0, 0
	for character := range escape(text) {
		if length += Length(character); length > limit {
			return fitted.String()[:cut] + ellipsis
		}
		fitted.WriteString(character)
		if length < limit {
			cut = fitted.Len()
		}
	}
	return fitted.String()
}

// Label is what a button says, within limit.
func (escape Escaper) Label(button abi.ChatButton, limit int) string {
	label := cmp.Or(Line(button.Label), button.Value)
	if button.Recommended {
		return escape.Fit(label, limit-len(recommended)) + recommended
	}
	return escape.Fit(label, limit)
}

// Clean drops the space around a text, and its control characters but for line feeds and tabs.
func Clean(text string) string {
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, text))
}

// Line is [Clean] text on one line.
func Line(text string) string { return strings.Join(strings.Fields(Clean(text)), " ") }

// Parts are a message's clean texts, and the buttons that a service can show.
type Parts struct {
	// Title is never empty. Closing is the outcome, or says that there are more options.
	Title, Text, Closing string
	Buttons              []abi.ChatButton
	// Link has nothing that could end a link in either service's markup.
	Link string
}

// Split takes a message apart.
func Split(m abi.ChatMessage) Parts {
	p := Parts{Title: cmp.Or(Line(m.Title), "Sluice"), Text: Clean(m.Text), Closing: Line(m.Outcome), Buttons: m.Buttons}
	p.Link = strings.NewReplacer(" ", "%20", "(", "%28", ")", "%29", "<", "%3C", ">", "%3E", "|", "%7C", `\`, "%5C").Replace(Line(m.Link))
	switch {
	case p.Closing != "":
		p.Buttons = nil
	case len(p.Buttons) > maxButtons:
		p.Buttons, p.Closing = p.Buttons[:maxButtons], fmt.Sprintf("These are %d of %d options. The console has them all.", maxButtons, len(p.Buttons))
	}
	return p
}

// Command is the [abi.ChatAct.Command] for what was typed after "/sluice".
func Command(typed string) string { return cmp.Or(strings.TrimSpace(typed), "help") }
