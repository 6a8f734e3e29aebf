package queue

import "container/list"

// One start in this many goes to the next lane in turn, whatever its priority, so that a
// flood of urgent work cannot stop other lanes' drift checks.
const plainTurnEvery = 4

type pool struct {
	name    string
	lanes   map[string]*lane
	turns   list.List // of *lane, the longest without a turn first
	running load
	paused  int
	started int
}

type lane struct {
	name    string
	pool    *pool
	turn    *list.Element
	waiting [Urgent + 1]list.List // of Key
	running load
	paused  int
}

// load counts the keys that are running, by the priority they started with.
type load [Urgent + 1]int

func (l load) total() int { return l[Routine] + l[Urgent] }

// admits keeps a quarter of the workers from routine work, so that an edit need not wait for
// drift checks that are all waiting for one slow listing. Of two workers, both stay open to it,
// or one lane's routine work could hold up another's.
func (l load) admits(priority Priority, workers int) bool {
	return l.total() < workers && (priority == Urgent || l[Routine] < max(2, most(workers)))
}

// most is all but a quarter.
func most(workers int) int { return max(1, workers*3/4) }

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
	if p.running.total() >= workers {
		return Key{}, false
	}
	var chosen *lane
	var head *list.Element
	if (p.started+1)%plainTurnEvery != 0 {
		chosen, head = p.first(workers, Urgent)
	}
	if chosen == nil {
		chosen, head = p.first(workers, Routine)
	}
	if chosen == nil {
		return Key{}, false
	}
	p.started++
	p.turns.MoveToBack(chosen.turn)
	return head.Value.(Key), true
}

// first returns the first lane in turn that may start work of at least this priority, and that
// work. A quarter of the workers is out of any one lane's reach.
func (p *pool) first(workers int, atLeast Priority) (*lane, *list.Element) {
	for e := p.turns.Front(); e != nil; e = e.Next() {
		l := e.Value.(*lane)
		for priority := Urgent; priority >= atLeast; priority-- {
			if head := l.waiting[priority].Front(); head != nil && p.running.admits(priority, workers) && l.running.admits(priority, most(workers)) {
				return l, head
			}
		}
	}
	return nil, nil
}
