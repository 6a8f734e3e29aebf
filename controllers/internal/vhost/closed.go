package vhost

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/controllers/internal/ownertag"
	"github.com/credkeel/credkeel/providers/broker"
)

// closedPrefix starts the tag of a vhost whose connection limit was set to zero for its deletion.
// The rest is the limit that it had, if any. It is kept on the broker, where neither a kill nor a
// tenant can change it, so that the vhost can always be opened again as it was.
const closedPrefix = ownertag.Prefix + "closed="

// closure tells of a vhost that has that tag.
type closure struct {
	// shut is unset if the limit is not zero: a kill came between the two writes, or someone has raised it.
	shut bool
}

// beforeClosing returns a vhost as it was before it was closed, and nil if it has not been.
func beforeClosing(vhost broker.VHost) (broker.VHost, *closure) {
	i := slices.IndexFunc(vhost.Tags, func(tag string) bool { return strings.HasPrefix(tag, closedPrefix) })
	if i < 0 {
		return vhost, nil
	}
	earlier, err := strconv.Atoi(strings.TrimPrefix(vhost.Tags[i], closedPrefix))
	limit, limited := vhost.Limits[broker.MaxConnections]
	closed := &closure{shut: limited && limit == 0}
	vhost.Tags, vhost.Limits = slices.Delete(slices.Clone(vhost.Tags), i, i+1), maps.Clone(vhost.Limits)
	if closed.shut {
		if vhost.Limits[broker.MaxConnections] = earlier; err != nil {
			delete(vhost.Limits, broker.MaxConnections)
		}
	}
	return vhost, closed
}

func (t target) isShut() bool { return t.closed != nil && t.closed.shut }

// shut adds the steps that keep new connections out. That already takes access away, so a removalLimit holds it.
func (t target) shut(plan *loop.Plan) {
	tag := closedPrefix
	if limit, limited := t.have.Limits[broker.MaxConnections]; limited {
		tag += strconv.Itoa(limit)
	}
	settings := t.have.VHostSettings
	settings.Tags = append(slices.Clone(settings.Tags), tag)
	t.note(plan, "note the limit of", settings)
	closing := plan.Add(t.setLimit(broker.MaxConnections, map[broker.Limit]int{broker.MaxConnections: 0}))
	closing.Text, closing.Removes = fmt.Sprintf("close vhost %q to new connections", t.name), t.thing().String()
}

// note adds a step that changes nothing but the closure's tag.
func (t target) note(plan *loop.Plan, verb string, settings broker.VHostSettings) {
	step := plan.Add(t.put(verb, settings))
	step.Quiet, step.Audited = true, true
}

// reopen adds the step that gives back the limit, if it is needed. The next write of the tags ends the closure.
func (t target) reopen(plan *loop.Plan) {
	if t.isShut() {
		plan.Add(t.setLimit(broker.MaxConnections, t.have.Limits)).Text = fmt.Sprintf("open vhost %q to connections again", t.name)
	}
}
