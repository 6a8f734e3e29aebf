package process

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"slices"
)

// Answers is a probe for Await that passes once url gives 200. Header is a list
// of names and values.
func Answers(client *http.Client, url string, header ...string) func(context.Context) error {
	return func(ctx context.Context) error {
		req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
		if err != nil {
			return err
		}
		for pair := range slices.Chunk(header, 2) {
			req.Header.Set(pair[0], pair[1])
		}
		resp, err := client.Do(req)
		if err != nil {
			return err
		}
		defer resp.Body.Close()
		if resp.StatusCode != http.StatusOK {
			return fmt.Errorf("GET %s: %s", req.URL.Redacted(), resp.Status)
		}
		return nil
	}
}

// Listens is a probe for Await that passes once port accepts a connection.
func Listens(port Port) func(context.Context) error {
	return func(ctx context.Context) error {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", port.Addr())
		if err != nil {
			return err
		}
		return conn.Close()
	}
}
