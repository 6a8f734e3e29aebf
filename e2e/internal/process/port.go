package process

import (
	"context"
	"net"
	"strconv"
)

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
		if ports[i], err = freePort(ctx); err != nil {
			return nil, err
		}
	}
	return ports, nil
}

// freePort leaves a connection on the port in TIME_WAIT. For a minute the kernel
// then offers the port to nobody else, while a server that asks for it by number
// gets it.
func freePort(ctx context.Context) (Port, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	defer listener.Close()
	client, err := new(net.Dialer).DialContext(ctx, "tcp", listener.Addr().String())
	if err != nil {
		return 0, err
	}
	defer client.Close()
	server, err := listener.Accept()
	if err != nil {
		return 0, err
	}
	return Port(listener.Addr().(*net.TCPAddr).Port), server.Close()
}
