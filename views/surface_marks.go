package views

import (
	"regexp"
	"slices"
	"strings"

	"chassis/domain"
)

// piece is some of a sentence or a definition. A marked one is code, or has changed.
type piece struct {
	text   string
	marked bool
}

// codePieces marks what stands between backticks, if they pair up.
func codePieces(sentence string) []piece {
	parts := strings.Split(clipped(sentence), "`")
	if len(parts)%2 == 0 {
		return []piece{{text: clipped(sentence)}}
	}
	pieces := make([]piece, len(parts))
	for i, part := range parts {
		pieces[i] = piece{part, i%2 == 1}
	}
	return pieces
}

// Bounds on one definition: the text that is compared, the words that are matched one by one, and the bytes shown.
const (
	maxComparedBytes   = 256 << 10
	maxMatchedWords    = 600
	maxDefinitionBytes = 3000
	// unchangedContext is kept at each end of a long stretch that has not changed.
	unchangedContext = 200
)

var wordOrSign = regexp.MustCompile(`(?s)[\pL\pN_]+|\s+|.`)

// markChanges marks, in each of two definitions, the words that the other lacks.
func markChanges(first, second string) (inFirst, inSecond []piece) {
	split := func(s string) []string { return wordOrSign.FindAllString(text(domain.Clip(s, maxComparedBytes)), -1) }
	a, b := split(first), split(second)
	keptA, keptB := make([]bool, len(a)), make([]bool, len(b))
	start, endA, endB := 0, len(a), len(b)
	for ; start < min(endA, endB) && a[start] == b[start]; start++ {
		keptA[start], keptB[start] = true, true
	}
	for ; start < min(endA, endB) && a[endA-1] == b[endB-1]; endA, endB = endA-1, endB-1 {
		keptA[endA-1], keptB[endB-1] = true, true
	}
	if max(endA, endB)-start <= maxMatchedWords {
		matchWords(a[start:endA], b[start:endB], keptA[start:], keptB[start:])
	}
	return gather(a, keptA), gather(b, keptB)
}

// matchWords keeps a longest common subsequence.
func matchWords(a, b []string, keptA, keptB []bool) {
	width := len(b) + 1
	common := make([]uint16, (len(a)+1)*width)
	for i := range slices.Backward(a) {
		for j := range slices.Backward(b) {
			if a[i] == b[j] {
				common[i*width+j] = common[(i+1)*width+j+1] + 1
			} else {
				common[i*width+j] = max(common[(i+1)*width+j], common[i*width+j+1])
			}
		}
	}
	for i, j := 0, 0; i < len(a) && j < len(b); {
		switch {
		case a[i] == b[j]:
			keptA[i], keptB[j] = true, true
			i, j = i+1, j+1
		case common[(i+1)*width+j] >= common[i*width+j+1]:
			i++
		default:
			j++
		}
	}
}

// gather joins words into pieces, and shortens them so that the first change is always among those shown.
func gather(words []string, kept []bool) []piece {
	for i := 1; i+1 < len(words); i++ {
		// A lone space between two changed words reads better as part of the change.
		kept[i] = kept[i] && (words[i] != " " || kept[i-1] || kept[i+1])
	}
	var pieces []piece
	room := maxDefinitionBytes
	for start, end := 0, 0; start < len(words); start = end {
		for end < len(words) && kept[end] == kept[start] {
			end++
		}
		joined := strings.Join(words[start:end], "")
		if kept[start] && len(joined) > 3*unchangedContext {
			joined = strings.ToValidUTF8(joined[:unchangedContext]+"\n…\n"+joined[len(joined)-unchangedContext:], "")
		}
		pieces = append(pieces, piece{domain.Clip(joined, room), !kept[start]})
		if room -= len(joined); room < 0 {
			break
		}
	}
	return pieces
}
