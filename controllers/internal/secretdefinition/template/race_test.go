//go:build race

package template

// maxAllocated is higher under the race detector, where sync.Pool drops a quarter of what it is
// given, so that regexp makes its buffers anew for many searches.
const maxAllocated = 16 * maxBytes
