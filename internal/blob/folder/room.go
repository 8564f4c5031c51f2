package folder

import (
	"context"
	"errors"
	"syscall"

	"github.com/dustin/go-humanize"
	"github.com/shirou/gopsutil/v4/disk"

	"github.com/tiltyard/tiltyard/internal/fault"
)

const freeHint = "Tear down submissions that are no longer needed, or ask the operator for more space."

// Room implements blob.Store. What the uploads in flight have yet to write counts as taken.
func (s *Store) Room(ctx context.Context, size int64) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.room(ctx, size)
}

// SetQuota replaces Config.Quota. Uploads in flight keep their room.
func (s *Store) SetQuota(bytes int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cfg.Quota = bytes
}

func (s *Store) room(ctx context.Context, size int64) error {
	var promised int64
	for u := range s.uploads {
		promised += u.size - u.written.Load()
	}
	usage, err := disk.UsageWithContext(ctx, s.cfg.Dir)
	if err != nil {
		return storageFault(err)
	}
	free, capacity := int64(usage.Free)-max(0, s.cfg.Reserve), int64(usage.Total)-max(0, s.cfg.Reserve)
	if s.cfg.Quota > 0 {
		capacity = min(capacity, s.cfg.Quota)
		left := s.cfg.Quota
		if err := s.walk("", func(_ string, size int64) { left -= size }); err != nil {
			return storageFault(err)
		}
		free = min(free, left)
	}
	if capacity = max(0, capacity); size > capacity {
		return fault.New(fault.DiskFull, "The artifact store holds %s when it is empty, but %s are needed.",
			humanize.IBytes(uint64(capacity)), humanize.IBytes(uint64(size))).
			WithHint("Choose a smaller quantization, or ask the operator for a larger disk or quota.")
	}
	if free = max(0, free-promised); size > free {
		return fault.New(fault.DiskFull, "The artifact store has room for %s, but %s are needed.",
			humanize.IBytes(uint64(free)), humanize.IBytes(uint64(size))).WithHint(freeHint).Retry(0)
	}
	return nil
}

// storageFault hides a file system's error, which names a path, behind a fault. It keeps nil.
func storageFault(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT):
		return fault.New(fault.DiskFull, "The disk of the artifact store is full.").WithHint(freeHint).WithCause(err).Retry(0)
	}
	return fault.New(fault.StorageFailed, "The artifact store cannot be read or written.").
		WithHint("The operator can check its disk and permissions; the server's log has the cause.").WithCause(err)
}
