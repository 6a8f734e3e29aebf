package queue

// Waiter is one key of one queue. It is comparable, so it can stand for an object in the
// sets of those who wait for a change.
type Waiter struct {
	Queue *Queue
	Key   Key
}

// Wake runs the key soon.
func (w Waiter) Wake() { w.Queue.Add(w.Key, Urgent) }
