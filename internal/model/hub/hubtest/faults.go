package hubtest

import (
	"bytes"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
)

// Metadata stands for a repo's metadata route where Script wants a file's name. Only Status and
// RateLimit apply to it.
const Metadata = ""

// Fault spoils one request.
type Fault struct {
	status  int
	wait    time.Duration
	corrupt bool
	cut     bool
	hold    *Holder
	after   int64
	peeks   bool
}

// Status answers with an HTTP status and nothing else.
func Status(status int) Fault { return Fault{status: status} }

// RateLimit answers 429 and asks for a wait of whole seconds, as the Hub does.
func RateLimit(wait time.Duration) Fault {
	return Fault{status: http.StatusTooManyRequests, wait: wait}
}

// CutShort drops the connection after so many bytes of the answer.
func CutShort(after int64) Fault { return Fault{cut: true, after: after} }

// Corrupt flips the lowest bit of the file's fourth byte from the end. In a weights file that
// leaves every number finite, so that only the hash can tell.
func Corrupt() Fault { return Fault{corrupt: true} }

// Hold stops after so many bytes of the answer, until the holder is released or the client leaves.
func Hold(after int64) (Fault, *Holder) {
	h := &Holder{held: make(chan struct{}), released: make(chan struct{})}
	return Fault{hold: h, after: after}, h
}

// OnPeeks returns a fault that also a request for a bounded range sets off, such as those at submit.
func (f Fault) OnPeeks() Fault {
	f.peeks = true
	return f
}

// Holder controls a held download.
type Holder struct {
	held, released    chan struct{}
	reached, releases sync.Once
}

// Held is closed once the download has stopped in mid-file.
func (h *Holder) Held() <-chan struct{} { return h.held }

// Release lets the download go on.
func (h *Holder) Release() { h.releases.Do(func() { close(h.released) }) }

// Script queues faults for a file. Each download, first or resumed, takes the next; peeks pass
// unharmed unless that one is OnPeeks.
func (s *Server) Script(id, name string, faults ...Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.scripts[key(id, name)] = append(s.scripts[key(id, name)], faults...)
}

func (s *Server) nextFault(k fileKey, download bool) Fault {
	s.mu.Lock()
	defer s.mu.Unlock()
	script := s.scripts[k]
	if len(script) == 0 || (!download && !script[0].peeks) {
		return Fault{}
	}
	s.scripts[k] = script[1:]
	return script[0]
}

func (f Fault) refuse(w http.ResponseWriter) bool {
	if f.status == http.StatusTooManyRequests {
		w.Header().Set("RateLimit", fmt.Sprintf(`"resolvers";r=0;t=%d`, int(f.wait.Seconds())))
	}
	if f.status != 0 {
		w.WriteHeader(f.status)
	}
	return f.status != 0
}

func (s *Server) serveFile(w http.ResponseWriter, req *http.Request, t target) {
	k, byteRange, data := key(t.repo.id, t.name), req.Header.Get("Range"), t.files[t.name].data
	f := s.nextFault(k, byteRange == "" || strings.HasSuffix(byteRange, "-"))
	if f.refuse(w) {
		return
	}
	if s.tooLarge(byteRange, int64(len(data))) {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	if f.corrupt && len(data) > 0 {
		data = slices.Clone(data)
		data[max(0, len(data)-4)] ^= 1
	}
	if byteRange == "" {
		s.record(k, count{downloads: 1})
	}
	if t.mirror != nil && t.mirror.NoRanges {
		req.Header.Del("Range")
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	http.ServeContent(&faultyWriter{ResponseWriter: w, server: s, req: req, key: k, fault: f}, req, "", time.Time{}, bytes.NewReader(data))
}

// SetLargestAnswer makes the server refuse to send more of a file at once, as the Hub does above 50 GB.
func (s *Server) SetLargestAnswer(bytes int64) { s.largestAnswer.Store(bytes) }

func (s *Server) tooLarge(byteRange string, size int64) bool {
	first, last := int64(0), size-1
	_, _ = fmt.Sscanf(byteRange, "bytes=%d-%d", &first, &last) // What it leaves open stays.
	largest := s.largestAnswer.Load()
	return largest > 0 && min(last, size-1)-first >= largest
}

func (s *Server) record(k fileKey, more count) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.count(k).downloads += more.downloads
	s.count(k).bytes += more.bytes
}

// faultyWriter counts a body's bytes and interrupts it where its fault says.
type faultyWriter struct {
	http.ResponseWriter
	server *Server
	req    *http.Request
	key    fileKey
	fault  Fault
	sent   int64
}

func (w *faultyWriter) Write(p []byte) (int, error) {
	before := w.fault.after - w.sent
	if (!w.fault.cut && w.fault.hold == nil) || before >= int64(len(p)) {
		return w.send(p)
	}
	if n, err := w.send(p[:before]); err != nil {
		return n, err
	}
	_ = http.NewResponseController(w.ResponseWriter).Flush()
	if w.fault.cut || !w.sitOut(w.fault.hold) {
		panic(http.ErrAbortHandler)
	}
	w.fault = Fault{}
	n, err := w.send(p[before:])
	return int(before) + n, err
}

func (w *faultyWriter) sitOut(h *Holder) (released bool) {
	h.reached.Do(func() { close(h.held) })
	select {
	case <-h.released:
		return true
	case <-w.req.Context().Done():
	case <-w.server.closing:
	}
	return false
}

// send counts first, so that a client never has a byte that is not yet counted.
func (w *faultyWriter) send(p []byte) (int, error) {
	w.sent += int64(len(p))
	w.server.record(w.key, count{bytes: int64(len(p))})
	return w.ResponseWriter.Write(p)
}
