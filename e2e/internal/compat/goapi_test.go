package compat

import "testing"

func TestGoAPI(t *testing.T) {
	const sample = `
== go.mod
module example.com/m
go 1.26
== store/store.go
package store
type Reader interface{ Read(path string) error }
type Order struct{ Path string }
const Limit = 3
func Open(name string) Reader { return nil }
== store/deep/deep.go
package deep
func Deep() {}
== store/internal/cache/cache.go
package cache
func Hidden() {}
== cmd/tool/main.go
package main
func Run() {}
func main() {}`
	plant(t, sample, []edit{
		{"new function", "const Limit", "func More() {}\nconst Limit", ""},
		{"new field", "Path string }", "Path, Name string }", ""},
		{"internal package", "Hidden", "Other", ""},
		{"command", "Run", "Other", ""},
		{"removed function", "Deep()", "Other()", "./store/deep.Deep: removed"},
		{"removed package", "store/deep/", "store/internal/deep/", "package example.com/m/store/deep: removed"},
		{"new method of an interface", "error }", "error; Close() }", "./store.Reader.Close: added"},
		{"struct that cannot be compared", "Path string }", "Path string; Names []string }", "./store.Order: old is comparable, new is not"},
		{"changed signature", "name string", "name int", "./store.Open: changed from func(string) Reader to func(int) Reader"},
		{"changed constant", "= 3", "= 4", "./store.Limit: value changed from 3 to 4"},
	}, func(t *testing.T, before, after string) ([]string, error) {
		return GoAPI(t.Context(), unpack(t, before), unpack(t, after))
	})
}
