package client

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"net"
	"net/http"
	"net/url"

	"github.com/sluice/sluice/host/sys/fault"
)

const (
	// Prefix is followed by an operation's name, to make its path.
	Prefix = "/v1/"
	// SessionHeader says that an agent calls, and under what name. It is percent-encoded.
	SessionHeader = "Sluice-Session"
)

// client follows no redirect, which would turn a call into a GET or take its token elsewhere.
var client = http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// route returns what carries a link's requests, and the start of their URLs.
func (l Link) route() (*http.Client, string) {
	if l.Socket() == "" {
		return &client, l.URL
	}
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", l.Socket())
	}
	return &http.Client{Transport: &http.Transport{DialContext: dial, DisableKeepAlives: true}}, "http://attendant"
}

// Call asks the server for an operation. A refusal by the gates comes with a result.
func Call[Out any](ctx context.Context, l *Link, operation, session string, in any) (out Out, err error) {
	err = l.call(ctx, operation, session, in, &out)
	return out, err
}

// call is not generic, or the binary would hold a copy of it for each operation.
func (l *Link) call(ctx context.Context, operation, session string, in, out any) error {
	body, err := json.Marshal(in)
	if err != nil {
		return err
	}
	carrier, base := l.route()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, base+Prefix+operation, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	if l.Token != "" {
		request.Header.Set("Authorization", "Bearer "+l.Token)
	}
	if session != "" {
		request.Header.Set(SessionHeader, url.QueryEscape(session))
	}
	response, err := carrier.Do(request)
	if err != nil && l.Socket() != "" {
		return cmp.Or[error](ctx.Err(), fault.Unavailable.New("cannot reach Sluice: %w", err).WithHint("The socket ends with the agent that it was made for."))
	} else if err != nil {
		return cmp.Or[error](ctx.Err(), fault.Unavailable.New("cannot reach the server: %w", err).
			WithHint("Check the URL and the network. A step that it had begun goes on without you, so look before you repeat it."))
	}
	defer response.Body.Close()
	answer := struct {
		Result any
		Error  *struct{ Code, Message, Hint string }
	}{Result: out}
	switch err := json.NewDecoder(response.Body).Decode(&answer); {
	case err == nil && answer.Error != nil:
		return fault.CodeOf(answer.Error.Code, response.StatusCode).New("%s", answer.Error.Message).WithHint("%s", answer.Error.Hint)
	case err != nil || response.StatusCode != http.StatusOK:
		return fault.Unavailable.New("%s answered %s, and not as Sluice does", l.URL, response.Status).WithHint("Check that it is a server of the agents profile.")
	}
	return nil
}
