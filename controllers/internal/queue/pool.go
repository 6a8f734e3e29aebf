package queue

import "container/list"

// One start in this many goes to the next lane in turn, whatever its priority, so that a
// flood of urgent work cannot stop other lanes' drift checks.
const plainTurnEvery = 4

type pool struct {
	name    string
	lanes   map[string]*lane
	turns   list.List // of *lane, the longest without a turn first
	running int
	started int
}

type lane struct {
	name    string
	pool    *pool
	turn    *list.Element
	waiting [Urgent + 1]list.List // of Key
	running int
}

func (p *pool) lane(name string) *lane {
	l, ok := p.lanes[name]
	if !ok {
		l = &lane{name: name, pool: p}
		l.turn = p.turns.PushBack(l)
		p.lanes[name] = l
	}
	return l
}

// next returns the key to start now, if any, and sends its lane to the back.
func (p *pool) next(workers int) (Key, bool) {
	if p.running >= workers {
		return Key{}, false
	}
	// A quarter of the workers is out of any one lane's reach.
	laneWorkers := max(1, workers*3/4)
	var chosen *lane
	if (p.started+1)%plainTurnEvery != 0 {
		chosen = p.first(laneWorkers, Urgent)
	}
	if chosen == nil {
		chosen = p.first(laneWorkers, Routine)
	}
	if chosen == nil {
		return Key{}, false
	}
	p.started++
	p.turns.MoveToBack(chosen.turn)
	return chosen.head(Routine).Value.(Key), true
}

// first returns the first lane in turn with a free worker and work of at least this priority.
func (p *pool) first(laneWorkers int, atLeast Priority) *lane {
	for e := p.turns.Front(); e != nil; e = e.Next() {
		if l := e.Value.(*lane); l.running < laneWorkers && l.head(atLeast) != nil {
			return l
		}
	}
	return nil
}

func (l *lane) head(atLeast Priority) *list.Element {
	for priority := Urgent; priority >= atLeast; priority-- {
		if e := l.waiting[priority].Front(); e != nil {
			return e
		}
	}
	return nil
}
