package convert

import "github.com/tiltyard/tiltyard/internal/model/safetensors"

// strip holds neighbouring columns of a matrix that is being transposed: all of them, if they fit.
type strip struct {
	data []byte
	// The columns are those from first on. A width of 0 makes way for another matrix.
	first, width int64
}

// gather fills dst with whole columns of the matrix, from the first on. Read takes offsets within the matrix.
func (s *strip) gather(dst []byte, t *safetensors.Tensor, first int64, read func(data []byte, offset int64) error) error {
	size, height := t.Bytes/t.Elements(), t.Shape[0]
	if s.width == 0 || first+int64(len(dst))/(height*size) > s.first+s.width {
		s.first, s.width = first, min(int64(len(s.data))/(height*size), t.Shape[1]-first)
		if err := s.load(t, size, read); err != nil {
			return err
		}
	}
	if size == 2 {
		s.transpose(dst, height, first, 2, func(dst, src []byte) { *(*[2]byte)(dst) = [2]byte(src) })
	} else {
		s.transpose(dst, height, first, 4, func(dst, src []byte) { *(*[4]byte)(dst) = [4]byte(src) })
	}
	return nil
}

func (s *strip) load(t *safetensors.Tensor, size int64, read func(data []byte, offset int64) error) error {
	if s.width == t.Shape[1] {
		return read(s.data[:t.Bytes], 0)
	}
	for row := range t.Shape[0] {
		if err := read(s.data[row*s.width*size:][:s.width*size], (row*t.Shape[1]+s.first)*size); err != nil {
			return err
		}
	}
	return nil
}

func (s *strip) transpose(dst []byte, height, first, size int64, move func(dst, src []byte)) {
	for row := range height {
		from := (row*s.width + first - s.first) * size
		for to := row * size; to < int64(len(dst)); to += height * size {
			move(dst[to:], s.data[from:])
			from += size
		}
	}
}
