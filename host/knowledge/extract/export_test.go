package extract

import "context"

// Clean is what an input would keep of a text.
func (s Service) Clean(ctx context.Context, text string) (string, error) {
	return s.screened(ctx, text, &phrases{})
}
