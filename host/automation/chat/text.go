package chat

import (
	"context"
	"sort"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sluice/sluice/host/sys/safetext"
	"github.com/sluice/sluice/sdk/abi"
)

// The most bytes of each text that a plugin is given. A message then fits the smallest that any service has, Discord's.
const maxTitle, maxText, maxLabel, maxButtons = 180, 1700, 300, 20

// weight is the length of a text if the plugin must escape each of its marks.
func weight(text string) int {
	n := len(text)
	for _, r := range text {
		if r < utf8.RuneSelf && (unicode.IsPunct(r) || unicode.IsSymbol(r)) {
			n++
		}
	}
	return n
}

// fit cuts a text to a weight.
func fit(text string, most int) string {
	end := sort.Search(min(len(text), most), func(i int) bool { return weight(text[:i+1]) > most })
	return safetext.Excerpt(text, end)
}

// unping breaks what any service reads as a mention, with a space of no width. A plugin must do that
// too, but a promise of the host's does not rest on one.
var unping = strings.NewReplacer("@", "@\u200b", "<!", "<\u200b!", "<#", "<\u200b#")

// clean makes texts fit to leave the machine: they hold no secret and no control character, and ping
// nobody. A text that may hold a key is withheld whole, since a key may have many lines.
func (s *Service) clean(ctx context.Context, c *client, texts ...*string) error {
	if err := s.Withhold(ctx, texts...); err != nil {
		return err
	}
	for _, text := range texts {
		*text = unping.Replace(strings.Join(safetext.Lines(c.echoes.Redact(*text)), "\n"))
	}
	return nil
}

// draft is what a post should say. Its parts are whole, and apart, until their keys have been looked for.
type draft struct {
	abi.ChatMessage
	// Lines follow the Text, which is cut to leave room for them.
	Lines []string `json:"lines,omitempty"`
}

func (s *Service) finish(ctx context.Context, c *client, d draft) (abi.ChatMessage, error) {
	texts := []*string{&d.Title, &d.Text, &d.Outcome}
	for i := range d.Lines {
		texts = append(texts, &d.Lines[i])
	}
	for i := range d.Buttons {
		texts = append(texts, &d.Buttons[i].Label)
	}
	if err := s.clean(ctx, c, texts...); err != nil {
		return abi.ChatMessage{}, err
	}
	for i, b := range d.Buttons {
		d.Buttons[i].Label = safetext.Excerpt(safetext.Squeeze(b.Label), maxLabel)
	}
	lines := fit(strings.Join(d.Lines, "\n"), maxText-min(weight(d.Text), maxText/3))
	d.Text = strings.TrimSpace(fit(d.Text, max(maxText-weight(lines), 0)) + "\n\n" + lines)
	d.Title, d.Outcome = safetext.Excerpt(safetext.Squeeze(d.Title), maxTitle), safetext.Excerpt(d.Outcome, 2*maxLabel)
	return d.ChatMessage, nil
}
