package gguf

import (
	"encoding/binary"
	"reflect"
)

// The ids of the value types.
const (
	kindUint8   = 0
	kindInt8    = 1
	kindUint16  = 2
	kindInt16   = 3
	kindUint32  = 4
	kindInt32   = 5
	kindFloat32 = 6
	kindBool    = 7
	kindString  = 8
	kindArray   = 9
	kindUint64  = 10
	kindInt64   = 11
	kindFloat64 = 12
)

// Entry is a key of the metadata with its value. llama.cpp insists on the exact type of each.
type Entry struct {
	Key   string
	kind  uint32
	write func(*encoder)
}

// Uint returns an entry with an unsigned number of 32 bits.
func Uint(key string, v int) Entry {
	return Entry{key, kindUint32, func(e *encoder) { e.uint32(uint32(v)) }}
}

// Float returns an entry with a float of 32 bits.
func Float(key string, v float64) Entry {
	return Entry{key, kindFloat32, func(e *encoder) { e.float32(float32(v)) }}
}

// Bool returns an entry with a truth value.
func Bool(key string, v bool) Entry {
	data := []byte{0}
	if v {
		data[0] = 1
	}
	return Entry{key, kindBool, func(e *encoder) { e.raw(data) }}
}

// String returns an entry with a text.
func String(key, v string) Entry {
	return Entry{key, kindString, func(e *encoder) { e.string(v) }}
}

// Strings returns an entry with an array of texts.
func Strings(key string, v []string) Entry { return array(key, kindString, v, (*encoder).string) }

// Ints returns an entry with an array of signed numbers.
func Ints(key string, v []int32) Entry { return array(key, kindInt32, v, (*encoder).int32) }

// Floats returns an entry with an array of floats.
func Floats(key string, v []float32) Entry { return array(key, kindFloat32, v, (*encoder).float32) }

func array[T any](key string, kind uint32, values []T, write func(*encoder, T)) Entry {
	return Entry{key, kindArray, func(e *encoder) {
		e.uint32(kind)
		e.uint64(uint64(len(values)))
		for _, v := range values {
			write(e, v)
		}
	}}
}

var fixedKinds = map[reflect.Kind]uint32{
	reflect.Uint8: kindUint8, reflect.Int8: kindInt8, reflect.Uint16: kindUint16, reflect.Int16: kindInt16,
	reflect.Uint32: kindUint32, reflect.Int32: kindInt32, reflect.Uint64: kindUint64, reflect.Int64: kindInt64,
	reflect.Float32: kindFloat32, reflect.Float64: kindFloat64, reflect.Bool: kindBool,
}

// Value returns an entry with a value of Metadata, in the type that it was read in.
func Value(key string, v any) Entry {
	switch v := v.(type) {
	case string:
		return String(key, v)
	case []string:
		return Strings(key, v)
	}
	data, _ := binary.Append(nil, binary.LittleEndian, v) // All other values have a fixed size.
	value := reflect.ValueOf(v)
	if value.Kind() != reflect.Slice {
		return Entry{key, fixedKinds[value.Kind()], func(e *encoder) { e.raw(data) }}
	}
	return Entry{key, kindArray, func(e *encoder) {
		e.uint32(fixedKinds[value.Type().Elem().Kind()])
		e.uint64(uint64(value.Len()))
		e.raw(data)
	}}
}
