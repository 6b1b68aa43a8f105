package chat

import (
	"context"
	"strings"

	"github.com/sluice/sluice/host/sys/safetext"
	"github.com/sluice/sluice/sdk/abi"
)

// The most bytes of each text that a plugin is given, before mentions are broken.
const maxTitle, maxText, maxResponse, maxLabel, maxButtons = 180, 2800, 1800, 300, 20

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
	lines := safetext.Excerpt(strings.Join(d.Lines, "\n"), maxText-min(len(d.Text), maxText/3))
	d.Text = strings.TrimSpace(safetext.Excerpt(d.Text, max(maxText-len(lines), 0)) + "\n\n" + lines)
	d.Title, d.Outcome = safetext.Excerpt(safetext.Squeeze(d.Title), maxTitle), safetext.Excerpt(d.Outcome, 2*maxLabel)
	return d.ChatMessage, nil
}
