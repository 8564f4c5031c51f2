package model

import "strings"

// Spell returns bytes as a byte-level vocabulary writes them: one printable character for each.
func Spell(data []byte) string {
	var text strings.Builder
	for _, b := range data {
		switch r := rune(b); {
		case r <= ' ':
			text.WriteRune(0x100 + r)
		case r >= 0x7F && r <= 0xA0:
			text.WriteRune(0x121 + r - 0x7F)
		case r == 0xAD:
			text.WriteRune(0x143)
		default:
			text.WriteRune(r)
		}
	}
	return text.String()
}
