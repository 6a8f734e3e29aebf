//go:build !race

package template

// maxAllocated leaves room for the buffers that append outgrows.
const maxAllocated = 4 * maxBytes
