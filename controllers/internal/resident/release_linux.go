package resident

import (
	"fmt"
	"os"
	"strings"
	"syscall"
)

// Release unmaps the binary's code and constants.
func Release() error {
	binary, err := os.Readlink("/proc/self/exe")
	if err != nil {
		return err
	}
	smaps, err := os.ReadFile("/proc/self/smaps")
	if err != nil {
		return err
	}
	for _, s := range unchanged(string(smaps), binary) {
		if _, _, errno := syscall.Syscall(syscall.SYS_MADVISE, s.start, s.end-s.start, syscall.MADV_DONTNEED); errno != 0 {
			return os.NewSyscallError("madvise", errno)
		}
	}
	return nil
}

type span struct{ start, end uintptr }

// unchanged returns the mappings of a file that cannot be written and never were. One with
// anonymous pages holds relocations or a debugger's breakpoints, which the file would not give back.
func unchanged(smaps, file string) (spans []span) {
	var current span
	readOnly := false
	for line := range strings.Lines(smaps) {
		switch fields := strings.Fields(line); {
		case len(fields) < 2:
		case !strings.HasSuffix(fields[0], ":"):
			_, err := fmt.Sscanf(fields[0], "%x-%x", &current.start, &current.end)
			readOnly = err == nil && !strings.Contains(fields[1], "w") && strings.HasSuffix(line, " "+file+"\n")
		case readOnly && fields[0] == "Anonymous:" && fields[1] == "0":
			spans = append(spans, current)
		}
	}
	return spans
}
