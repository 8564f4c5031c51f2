package store

import "sync"

// Listen returns a channel that receives after any transaction that notified the topic. Signals
// carry nothing and merge while nobody receives: the tables are the truth, so listen first, then
// read, and read again after each signal.
func (db *DB) Listen(topic string) (signal <-chan struct{}, stop func()) {
	s := &db.signals
	ch := make(chan struct{}, 1)

	s.mu.Lock()
	defer s.mu.Unlock()
	if s.listeners == nil {
		s.listeners = map[string]map[chan struct{}]bool{}
	}
	if s.listeners[topic] == nil {
		s.listeners[topic] = map[chan struct{}]bool{}
	}
	s.listeners[topic][ch] = true

	return ch, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.listeners[topic], ch)
		if len(s.listeners[topic]) == 0 {
			delete(s.listeners, topic)
		}
	}
}

type signals struct {
	mu        sync.Mutex
	listeners map[string]map[chan struct{}]bool
}

func (s *signals) send(topics []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, topic := range topics {
		for ch := range s.listeners[topic] {
			select {
			case ch <- struct{}{}:
			default:
			}
		}
	}
}
