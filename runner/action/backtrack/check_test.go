package backtrack

import (
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestCheck(t *testing.T) {
	for want, patterns := range map[string][]string{
		"": {
			``, `abc`, `^\d{4}-\d{2}-\d{2}$`, `^[a-z]+(-[a-z]+)*$`, `(\d{1,3}\.){3}\d{1,3}`, `(a|b)*c`, `(ab|ac)*`, `(a+b)+`,
			`"(?:[^"\\]|\\.)*"`, `"[^"\\]*(?:\\.[^"\\]*)*"`, `^[\w.+-]+@[\w-]+\.[\w.-]+$`, `.*foo.*`, `^(?:[0-9a-f]{32})+$`,
			`(?<=\$)\d+(?!px)`, `^(?=.*\d)(?=.*[a-z]).{8,}$`, `(["'])(?:(?!\1).)*\1`, `(?P<w>\w+) (?P=w)`, `(?<w>\w+) \k<w>`,
			`(a++)+`, `(?>\w+)*`, `(\w++\s?)*$`, `\w{1,20}\d{1,20}`, `(a|A)+`, `(.|\n)*`, `[^]`, `[]a]+`, `a{`, `\Q(a+)+\E`,
			`\u00e9\h\p{Script=Greek}[\b\cA]\/`, "(?x) a+ # (b+)+\n b", `[[:alpha:]]+\d+`, `(\b)*`, `x{,5}`, `(?:(?=a+b)c)+`,
			`^(0|[1-9]\d*)\.(0|[1-9]\d*)(?:-[0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*)?$`,
		},
		"exponential": {
			`(a+)+$`, `(?:a*)*b`, `(a|a)*$`, `(a|aa)+$`, `(\w|\d)+$`, `^(\w+\s?)*$`, `(x+x+)+y`, `(.*,)*x`, `(a?b?)*c`, `(ab|a|b)*c`,
			`(?i)(a|A)+$`, `(?s)(.|\n)*x`, `(?=(a+)+b)`, `(a{1,50}){1,50}b`, `(a|a){30}b`, `(a{1,2})+b`, `(a(b?|c?))*d`,
			`"(\\.|[^"])*"`, `(?x) ( a + ) + $`, `(a+?)+?b`, `(?:x(?=(a+)+b))+`,
		},
		"quadratic":      {`\d+\d+x`, `.*.*=`, `\s*,?\s*$`, `(ab)+(ab)+c`, `\w+\d+!`},
		"cubic":          {`.*a.*b.*c`, `(.*a){5}b`},
		"does not parse": {`(`, `a)`, `[a`, `*a`, `a**`, `[z-a]`, `a{3,1}`, `\`, `(a)\2`, `(?R)`, `(?<n`, `\p{Nope}`, "\xff", `a{99999999999999999999}`, strings.Repeat("(", 200)},
		"too large":      {strings.Repeat("a", 5000), `a{100000}`, `((((a{9}){9}){9}){9}){9}`, strings.Repeat("(", 20) + strings.Repeat("){10}", 20)},
	} {
		for _, pattern := range patterns {
			err := Check(pattern)
			if want == "" && err != nil || want != "" && (err == nil || !strings.Contains(err.Error(), want)) {
				t.Errorf("%.60s: got %v, want %q", pattern, err, want)
			}
		}
	}
}

func TestWhatGoCompilesParses(t *testing.T) {
	tokens := rapid.SampledFrom(strings.Fields(`a b . \d \w \b ^ $ ( ) (?: (?i) (?= (?> [ ] [^ - | * + ? {2} {1,20} { } \ \1 é`))
	rapid.Check(t, func(t *rapid.T) {
		pattern := strings.Join(rapid.SliceOfN(tokens, 0, 12).Draw(t, "tokens"), "")
		err := Check(pattern)
		// Go reads \1 before a digit as octal.
		if _, goErr := regexp.Compile(pattern); goErr == nil && err != nil && strings.Contains(err.Error(), "does not parse") && !strings.Contains(pattern, `\1`) {
			t.Fatalf("%s: %v", pattern, err)
		}
	})
}
