package store

import "sync"

// Listen returns a channel that receives after any transaction, of any process, that notified the
// topic, and whenever one may have been missed. Signals carry nothing and merge while nobody receives:
// the tables are the truth, so listen first, then read, and read again after each signal.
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

// signals wakes the listeners of this process. It is safe for concurrent use. Sending never blocks: each
// listener's channel holds one signal, and no channel is ever closed.
type signals struct {
	mu        sync.Mutex
	listeners map[string]map[chan struct{}]bool
}

func (s *signals) send(topics []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, topic := range topics {
		wake(s.listeners[topic])
	}
}

func (s *signals) sendAll() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, listeners := range s.listeners {
		wake(listeners)
	}
}

func wake(listeners map[chan struct{}]bool) {
	for ch := range listeners {
		select {
		case ch <- struct{}{}:
		default:
		}
	}
}
