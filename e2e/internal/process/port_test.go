package process_test

import (
	"net"
	"slices"
	"testing"

	"github.com/credkeel/credkeel/e2e/internal/process"
)

// Without the reservation, about 30 of these draws would hit one of the ports.
func TestAReservedPortGoesOnlyToWhoAsksForIt(t *testing.T) {
	reserved, err := process.FreePorts(t.Context(), 100)
	if err != nil {
		t.Fatal(err)
	}
	listen := func(port process.Port) process.Port {
		listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", port.Addr())
		if err != nil {
			t.Fatal(err)
		}
		defer listener.Close()
		return process.Port(listener.Addr().(*net.TCPAddr).Port)
	}
	for range 5000 {
		if drawn := listen(0); slices.Contains(reserved, drawn) {
			t.Fatalf("port %s was reserved, and given to another", drawn)
		}
	}
	for _, port := range reserved {
		listen(port)
	}
}
