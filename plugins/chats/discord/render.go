package discord

import (
	"iter"
	"slices"
	"strings"
	"unicode"

	"github.com/sluice/sluice/plugins/chats/common"
	"github.com/sluice/sluice/sdk/abi"
)

// Discord's limits.
const (
	maxContent    = 2000
	maxLabel      = 80
	maxThreadName = 100
	buttonsPerRow = 5
)

// Shares of the content. The text has what they leave.
const (
	maxTitle   = 400
	maxClosing = 400
	maxLink    = 512
)

const (
	suppressEmbeds = 1 << 2

	rowKind, buttonKind = 1, 2
	primary, secondary  = 1, 2
)

// body is what is sent to post or to edit.
type body struct {
	Content string `json:"content"`
	// Components is never nil, since an edit removes the buttons with an empty list.
	Components []component `json:"components"`
	// Mentions allows none. An edit without it would parse them all again.
	Mentions struct {
		Parse [0]string `json:"parse"`
	} `json:"allowed_mentions"`
	Flags int `json:"flags"`

	Nonce        string     `json:"nonce,omitempty"`
	EnforceNonce bool       `json:"enforce_nonce,omitempty"`
	ReplyTo      *reference `json:"message_reference,omitempty"`
}

type reference struct {
	ID string `json:"message_id"`
	// MustExist is true if it is left out.
	MustExist bool `json:"fail_if_not_exists"`
}

type component struct {
	Type       int         `json:"type"`
	Components []component `json:"components,omitempty"`
	Style      int         `json:"style,omitempty"`
	Label      string      `json:"label,omitempty"`
	Value      string      `json:"custom_id,omitempty"`
}

func newBody(content string) body {
	return body{Content: content, Components: []component{}, Flags: suppressEmbeds}
}

// once makes Discord drop a repeat of the post for a few minutes, even while the first is under way.
// The content counts, so that what replaces a deleted message is no repeat.
func (b body) once(key string) body {
	b.Nonce, b.EnforceNonce = common.Mark(key+"\n"+b.Content), true
	return b
}

// signature ends a message, by which it is found again: Discord keeps no data of a bot's with it.
func signature(key string) string { return "ref " + common.Mark(key) }

func render(m abi.ChatMessage) body {
	p := common.Split(m)
	head, foot := "**"+markdown.Fit(p.Title, maxTitle)+"**", "\n-# "
	if p.Closing != "" {
		foot = "\n**" + markdown.Fit(p.Closing, maxClosing) + "**" + foot
	}
	if p.Link != "" && len(p.Link) <= maxLink {
		foot += "[Open in the console](<" + p.Link + ">) · "
	}
	foot += signature(m.Key)
	if p.Text != "" {
		head += "\n"
		head += markdown.Fit(p.Text, maxContent-common.Length(head+foot))
	}
	b := newBody(head + foot)
	for buttons := range slices.Chunk(p.Buttons, buttonsPerRow) {
		row := component{Type: rowKind}
		for _, button := range buttons {
			style := secondary
			if button.Recommended {
				style = primary
			}
			row.Components = append(row.Components, component{Type: buttonKind, Style: style, Label: verbatim.Label(button, maxLabel), Value: button.Value})
		}
		b.Components = append(b.Components, row)
	}
	return b
}

var verbatim, markdown common.Escaper = common.Verbatim, escape

// escape puts a backslash before what could be markup, and before little else, since a notification
// may show it.
func escape(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		const brand = "discord"
		var inLine, inInvite bool
		for i, r := range text {
			special := false
			switch r {
			case '\\', '*', '_', '~', '`', '|', '[', ']', '<', '@':
				special = true
			case '#', '-', '>', '.': // headings, lists and quotes
				special = !inLine
			case ':': // URLs and emoji
				special = i+1 < len(text) && text[i+1] != ' ' && text[i+1] != '\n'
			case '/': // invitations, which need no scheme
				special = inInvite
			}
			inLine = r != '\n' && (inLine || unicode.IsLetter(r))
			inInvite = !unicode.IsSpace(r) && (inInvite || strings.EqualFold(text[i:min(i+len(brand), len(text))], brand))
			character := string(r)
			if special {
				character = `\` + character
			}
			if !yield(character) {
				return
			}
		}
	}
}
