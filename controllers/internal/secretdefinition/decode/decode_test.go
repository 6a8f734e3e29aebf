package decode

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestBase64TakesEverySpelling(t *testing.T) {
	encodings := []*base64.Encoding{base64.StdEncoding, base64.RawStdEncoding, base64.URLEncoding, base64.RawURLEncoding}
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.SliceOf(rapid.Byte()).Draw(t, "value")
		text := rapid.SampledFrom(encodings).Draw(t, "encoding").AppendEncode(nil, want)
		lines := slices.Collect(slices.Chunk(text, rapid.IntRange(1, 76).Draw(t, "width")))
		text = bytes.Join(append(lines, nil), []byte(rapid.SampledFrom([]string{"", "\n", "\r\n", "\n  "}).Draw(t, "break")))
		if got, err := Base64(text); err != nil || !bytes.Equal(got, want) {
			t.Fatalf("Base64(%q) = %q, %v; want %q", text, got, err, want)
		}
	})
}

var notBase64 = []string{"a", "pass word!", "ab+_", "YQ==YQ==", "YQ===", "é"}

func TestBase64Refuses(t *testing.T) {
	for _, text := range notBase64 {
		if got, err := Base64([]byte(text)); !errors.Is(err, ErrNotBase64) {
			t.Errorf("Base64(%q) = %q, %v; want ErrNotBase64", text, got, err)
		}
	}
}

func FuzzBase64(f *testing.F) {
	for _, text := range append(notBase64, "", "YQ==", "YQ", "-_8\n", "YW\r\nJj") {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		got, err := Base64(text)
		if want, strictErr := base64.StdEncoding.AppendDecode(nil, text); strictErr == nil && (err != nil || !bytes.Equal(got, want)) {
			t.Errorf("Base64(%q) = %q, %v; the standard decoder gives %q", text, got, err, want)
		}
		if got, err := Base64(base64.RawURLEncoding.AppendEncode(nil, text)); err != nil || !bytes.Equal(got, text) {
			t.Errorf("%q came back as %q, %v", text, got, err)
		}
	})
}

const document = `{
	"text": "a\n\"b\"", "blank": "", "big": 12345678901234567890, "ratio": 1.50, "on": true, "none": null,
	"db": {"hosts": ["x", {"port": 1}], "user": "nested"}, "db.user": "literal",
	"html": ["a\u0026b", "\\u0026"],
	"config.json": "{\"inner\": {\"key\": \"deep\"}}"}`

var lookups = []struct {
	key, want string
	err       error
}{
	{key: "text", want: "a\n\"b\""},
	{key: "blank"},
	{key: "big", want: "12345678901234567890"},
	{key: "ratio", want: "1.50"},
	{key: "on", want: "true"},
	{key: "db.hosts", want: `["x", {"port": 1}]`},
	{key: "html", want: `["a&b", "\\u0026"]`},
	{key: "db.hosts.1.port", want: "1"},
	{key: "db.user", want: "literal"},
	{key: "config.json.inner.key", want: "deep"},
	{key: "none", err: ErrMissing},
	{key: "Text", err: ErrMissing},
	{key: "text.more", err: ErrMissing},
	{key: "db.hosts.2", err: ErrMissing},
	{key: "db.", err: ErrMissing},
}

func find(document []byte, key string, budget Budget) ([]byte, error) {
	value, err := Plain.Whole(document).Find(key, &budget)
	if err != nil {
		return nil, err
	}
	return value.Text(&budget)
}

func TestFind(t *testing.T) {
	for _, test := range lookups {
		if got, err := find([]byte(document), test.key, 1<<20); string(got) != test.want || !errors.Is(err, test.err) {
			t.Errorf("%q = %q, %v; want %q, %v", test.key, got, err, test.want, test.err)
		}
	}
}

func TestBrokenJSONIsNotAMissingField(t *testing.T) {
	if _, err := find([]byte(` {"a": 1,}`), "a", 1<<20); !errors.Is(err, ErrMalformed) {
		t.Errorf("got %v, want ErrMalformed", err)
	}
}

func TestFindHasLimits(t *testing.T) {
	deep := strings.Repeat("[", 20) + "1" + strings.Repeat("]", 20)
	if _, err := find([]byte(deep), strings.Repeat("0.", 19)+"0", 1<<20); !errors.Is(err, ErrTooDeep) {
		t.Errorf("a deep key: got %v, want ErrTooDeep", err)
	}
	wide := "[" + strings.Repeat("0,", 10000) + "0]"
	if _, err := find([]byte(wide), "0", 1<<20); !errors.Is(err, ErrOverBudget) {
		t.Errorf("a wide array: got %v, want ErrOverBudget", err)
	}
}

func TestKeysShareOneParse(t *testing.T) {
	value, budget := Plain.Whole([]byte(document)), Budget(1<<14)
	for range 1000 {
		if _, err := value.Find("config.json.inner.key", &budget); err != nil {
			t.Fatal(err)
		}
	}
}

func FuzzFind(f *testing.F) {
	for _, test := range lookups {
		f.Add([]byte(document), test.key)
	}
	f.Add([]byte{0xff, 0}, "a")
	f.Fuzz(func(t *testing.T, document []byte, key string) {
		original := bytes.Clone(document)
		got, err := find(document, key, 1<<30)
		if !bytes.Equal(document, original) {
			t.Error("the shared document was changed")
		}
		var fields map[string]any
		if json.Unmarshal(document, &fields) != nil {
			return
		}
		if want, isText := fields[key].(string); isText && (err != nil || string(got) != want) {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	})
}
