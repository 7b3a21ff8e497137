package logtext

import (
	"cmp"
	"image/color"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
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

// apply follows an escape sequence that selects a style.
func (s *style) apply(sequence string) {
	parser := ansi.GetParser()
	defer ansi.PutParser(parser)
	ansi.DecodeSequence(sequence, ansi.NormalState, parser)
	params := parser.Params()
	if len(params) == 0 {
		*s = style{}
	}
	for used := 1; len(params) > 0; params, used = params[used:], 1 {
		switch code := params[0].Param(0); {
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
		case code == 38, code == 48, code == 58: // the colour of text, of its background, or of its underline
			var colour color.Color
			used = cmp.Or(ansi.ReadStyleColor(params, &colour), len(params))
			if code == 38 {
				s.colour = nearest(colour)
			}
		}
	}
}

// nearest returns the class of the basic colour that is most like a colour of the 256, or one in red, green and blue.
func nearest(colour color.Color) string {
	var rgb [3]uint8
	switch c := colour.(type) {
	case color.RGBA:
		rgb = [3]uint8{c.R, c.G, c.B}
	case ansi.IndexedColor:
		if c < 16 {
			return colours[c%8]
		} else if cube := uint8(c - 16); c < 232 { // the rest are greys
			rgb = [3]uint8{cube / 36, cube / 6 % 6, cube % 6}
		}
	default:
		return ""
	}
	index := 0
	for bit, part := range rgb {
		if part > slices.Max(rgb[:])/2 {
			index |= 1 << bit
		}
	}
	return colours[index]
}
