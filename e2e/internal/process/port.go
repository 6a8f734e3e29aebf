package process

import (
	"context"
	"errors"
	"net"
	"strconv"
	"syscall"
	"time"
)

// reservation is longer than any server is given to start.
const reservation = 10 * time.Minute

// Port is a TCP port on loopback.
type Port int

func (p Port) String() string { return strconv.Itoa(int(p)) }

// Addr is the port as host:port.
func (p Port) Addr() string { return "127.0.0.1:" + p.String() }

// FreePorts reserves n ports for servers that are about to start.
func FreePorts(ctx context.Context, n int) ([]Port, error) {
	ports := make([]Port, n)
	for i := range ports {
		var err error
		if ports[i], err = reserve(ctx, 0); err != nil {
			return nil, err
		}
	}
	return ports, nil
}

// Keep reserves the port of a server that has ended and is to start again.
func (p Port) Keep(ctx context.Context) error {
	_, err := reserve(ctx, p)
	return err
}

// reserve holds a connection to the port, or with 0 to any, open. Meanwhile the kernel
// offers the port to nobody else, while a server that asks for it by number gets it. So
// there is no race between choosing a port and binding it.
func reserve(ctx context.Context, port Port) (Port, error) {
	// A child forked meanwhile would hold a copy of the listener, and so the port, until its exec.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", port.Addr())
	if err != nil {
		return 0, err
	}
	defer listener.Close()
	client, err := new(net.Dialer).DialContext(ctx, "tcp", listener.Addr().String())
	if err != nil {
		return 0, err
	}
	server, err := listener.Accept()
	if err != nil {
		return 0, errors.Join(err, client.Close())
	}
	time.AfterFunc(reservation, func() { _, _ = server.Close(), client.Close() })
	return Port(listener.Addr().(*net.TCPAddr).Port), nil
}
