// Command tools installs the pinned tools named as arguments, or all of them,
// into .cache.
package main

import (
	"context"
	"fmt"
	"os"

	"github.com/credkeel/credkeel/e2e/internal/tools"
)

func main() {
	cache, err := tools.Open()
	if err == nil {
		err = cache.Install(context.Background(), os.Stderr, os.Args[1:]...)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "tools:", err)
		os.Exit(1)
	}
}
