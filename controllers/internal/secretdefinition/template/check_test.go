package template

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func check(source string) error {
	set, err := Parse(map[string]string{"out": source})
	if err != nil {
		return err
	}
	return set.Check(func(key string) bool { return input()[key] != nil })
}

func TestCheck(t *testing.T) {
	for source, want := range map[string]error{
		`{{ .pasword }}`:                                    errMissing,
		`{{ $.pasword | default "a" }}`:                     errMissing,
		`{{ upper (index . "pasword") }}`:                   errMissing,
		`{{ "pasword" | index . }}`:                         errMissing,
		`{{ (fromJson .jsn).port }}`:                        errMissing,
		`{{ if .pasword }}{{ end }}`:                        errMissing,
		`{{ with $x := .pasword }}{{ end }}`:                errMissing,
		`{{ if .user }}{{ .a }}{{ else }}{{ .b }}{{ end }}`: errMissing,
		`{{ or .pasword .user }}`:                           errMissing,
		`{{ .tls.crt }}`:                                    errNotDict,
		`{{ .json.port }}`:                                  errNotDict,
		`{{ range .user }}{{ end }}`:                        errRange,
		`{{ .user | replace "a" }}`:                         errArguments,
		`{{ upper .user .user }}`:                           errArguments,
		`{{ .user | join "," }}`:                            errType,
		`{{ indent .pin .user }}`:                           errType,
		`{{ get .json "port" }}`:                            errType,

		`{{ if hasKey . "absent" }}{{ .absent }}{{ end }}`:            nil,
		`{{ if .blank }}{{ .absent }}{{ else }}{{ .user }}{{ end }}`:  nil,
		`{{ or .user .absent }}{{ and .blank .absent }}`:              nil,
		`{{ with fromJson .json }}{{ .port }}{{ end }}`:               nil,
		`{{ if .user }}{{ $ = fromJson .json }}{{ end }}{{ $.port }}`: nil,
		`{{ range list }}{{ $.absent }}{{ end }}{{ get . "absent" }}`: nil,
		`{{ range $ = list (fromJson .json) }}{{ end }}{{ $.port }}`:  nil,
	} {
		if err := check(source); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", source, err, want)
		}
		if _, err := render(source, input()); (err == nil) != (want == nil) {
			t.Errorf("%s: rendering gives %v", source, err)
		}
	}
	for _, test := range slices.Concat(working, helmWorking) {
		if err := check(test.source); err != nil {
			t.Errorf("%s: %v", test.source, err)
		}
	}
	if err := check("a\n{{ .user }}:{{ .pasword }}"); err == nil || !strings.Contains(err.Error(), "line 2, in {{ .pasword }}") {
		t.Errorf("got %v, want the line and the action", err)
	}
}

func TestWhatCheckRefusesDoesNotRender(t *testing.T) {
	word := rapid.SampledFrom(strings.Fields(`. $ .user .blank .absent $.absent .json "user" "absent" 1 (list) (dict)`))
	function := rapid.SampledFrom(strings.Fields(`and or not index get default upper join len eq printf fromJson trunc set split until regexSplit values`))
	command := rapid.OneOf(word, rapid.Custom(func(t *rapid.T) string {
		return function.Draw(t, "function") + " " + strings.Join(rapid.SliceOfN(word, 0, 3).Draw(t, "arguments"), " ")
	}))
	rapid.Check(t, func(t *rapid.T) {
		for range 50 {
			source := "{{ " + strings.Join(rapid.SliceOfN(command, 1, 2).Draw(t, "pipeline"), " | ") + " }}"
			if _, err := render(source, input()); err == nil && check(source) != nil {
				t.Fatalf("%s renders, and Check says %v", source, check(source))
			}
		}
	})
}
