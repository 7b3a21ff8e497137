package logtext

import (
	"strconv"
	"strings"
)

// colours are in the order of their codes. Black and white are left to the theme, where they could vanish.
var colours = [8]string{"ansi-grey", "ansi-red", "ansi-green", "ansi-yellow", "ansi-blue", "ansi-magenta", "ansi-cyan", ""}

// style has no background, since no colour could be trusted to show on it.
type style struct {
	colour                  string
	bold, italic, underline bool
}

func (s *style) class() string {
	class := s.colour
	if s.bold {
		class += " ansi-bold"
	}
	if s.italic {
		class += " ansi-italic"
	}
	if s.underline {
		class += " ansi-underline"
	}
	return strings.TrimSpace(class)
}

// apply follows an escape sequence, if it is one that selects a style.
func (s *style) apply(sequence string) {
	if !strings.HasPrefix(sequence, "\x1b[") || !strings.HasSuffix(sequence, "m") {
		return
	}
	var codes []int
	for field := range strings.SplitSeq(sequence[2:len(sequence)-1], ";") {
		code, err := strconv.Atoi("0" + field)
		if err != nil {
			return
		}
		codes = append(codes, code)
	}
	for len(codes) > 0 {
		code := codes[0]
		switch codes = codes[1:]; {
		case code == 0:
			*s = style{}
		case code == 1, code == 22:
			s.bold = code == 1
		case code == 3, code == 23:
			s.italic = code == 3
		case code == 4, code == 24:
			s.underline = code == 4
		case code >= 30 && code <= 37, code >= 90 && code <= 97:
			s.colour = colours[code%10]
		case code == 39:
			s.colour = ""
		case code == 38:
			s.colour, codes = extended(codes)
		case code == 48, code == 58:
			_, codes = extended(codes)
		}
	}
}

// extended reads a colour of the 256, or one in red, green and blue, as the nearest of the eight.
func extended(codes []int) (colour string, rest []int) {
	switch {
	case len(codes) >= 4 && codes[0] == 2:
		return nearest(codes[1], codes[2], codes[3]), codes[4:]
	case len(codes) < 2 || codes[0] != 5:
		return "", nil
	case codes[1] < 16:
		return colours[codes[1]%8], codes[2:]
	case codes[1] < 232:
		cube := codes[1] - 16
		return nearest(cube/36, cube/6%6, cube%6), codes[2:]
	}
	return colours[0], codes[2:]
}

func nearest(red, green, blue int) string {
	index, half := 0, max(red, green, blue)/2
	for bit, part := range []int{red, green, blue} {
		if part > half {
			index |= 1 << bit
		}
	}
	return colours[index]
}
