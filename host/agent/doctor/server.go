package doctor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sluice/sluice/host/sys/process"
)

// Handshake starts the MCP server as an agent would, and returns how many tools
// it offers.
func (l Lab) Handshake(ctx context.Context, argv []string) (tools int, err error) {
	server, err := l.command(argv, "mcp", "serve")
	if err != nil {
		return 0, err
	}
	// With a file as its input, nothing waits on us for a server that has died.
	serverIn, requests, err := os.Pipe()
	if err != nil {
		return 0, err
	}
	answers, serverOut := io.Pipe()
	stderr := &process.Tail{Limit: maxOutput}
	server.Stdin, server.Stdout, server.Stderr = serverIn, serverOut, stderr

	listed := make(chan error, 1)
	go func() {
		var err error
		tools, err = countTools(ctx, &mcp.IOTransport{Reader: io.NopCloser(answers), Writer: requests})
		_ = requests.Close() // the client may have closed it
		listed <- err
		// A server that writes on must not fail for our having stopped reading.
		_, _ = io.Copy(io.Discard, answers)
	}()
	result, err := process.Run(ctx, server)
	err = errors.Join(err, serverOut.Close(), serverIn.Close())
	switch listErr := <-listed; {
	case err != nil:
		return 0, err
	case result.ExitCode != 0:
		return 0, fmt.Errorf("the server ended with %s", ending(result, stderr.String()))
	case listErr != nil:
		return 0, fmt.Errorf("the handshake failed: %w", listErr)
	case tools == 0:
		return 0, errors.New("the server offers no tools")
	}
	return tools, nil
}

func countTools(ctx context.Context, transport mcp.Transport) (int, error) {
	session, err := mcp.NewClient(&mcp.Implementation{Name: Holder, Version: "1"}, nil).Connect(ctx, transport, nil)
	if err != nil {
		return 0, err
	}
	defer session.Close()
	listed, err := session.ListTools(ctx, nil)
	if err != nil {
		return 0, err
	}
	return len(listed.Tools), nil
}
