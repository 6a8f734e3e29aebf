package loop

import "fmt"

// A Thing is something in a backend that one kind makes and another needs.
type Thing struct{ What, Name string }

// The values of What. The Name of an IAM user or role is in lower case.
const (
	VHost   = "vhost"
	IAMUser = "IAM user"
	IAMRole = "IAM role"
)

// String spells the thing for Pass.Claim and Read.Coming.
func (t Thing) String() string { return fmt.Sprintf("%s %q", t.What, t.Name) }

// Announce wakes the objects, of any kind, that wait for a thing which has just been made.
func (p *Pass[O]) Announce(thing Thing) {
	for _, made := range p.env.onMade {
		made(thing)
	}
}

func (l *Loop[O, P]) made(thing Thing) {
	l.wakeAll("", func(object O) bool { return l.config.WaitsFor(object, thing) })
}
