package content

import (
	"errors"
	"maps"

	"github.com/credkeel/credkeel/controllers/internal/secretdefinition/template"
)

// SaltKey names the generated value that salts come from. It is no input, and no key of the Secret.
const SaltKey = ".credkeel-salt"

// ErrNoSource is wrapped by the error about a ConfigMap or Secret of template.from that is not there.
var ErrNoSource = errors.New("does not exist")

// Template is one that template.from brings.
type Template struct {
	Text string
	// Confidential is set for one out of a Secret.
	Confidential bool
}

// WithTemplates returns a copy with the templates of template.from, by key. If err says why they are
// unknown, or they do not parse, Read fails: what does not need the Secret's data can then go on.
func (s *Spec) WithTemplates(from map[string]Template, err error) *Spec {
	complete := *s
	if complete.templateErr = err; err != nil {
		return &complete
	}
	texts := maps.Clone(s.templateText)
	if texts == nil {
		texts = map[string]string{}
	}
	var confidential []string
	for key, t := range from {
		if _, inline := texts[key]; inline {
			continue
		}
		if texts[key] = t.Text; t.Confidential {
			confidential = append(confidential, key)
		}
	}
	set, err := template.Parse(texts, confidential...)
	if err != nil {
		complete.templateErr = invalid("%w", err)
		return &complete
	}
	set.LikeSprig = s.templates.LikeSprig
	complete.templates, complete.templateText = set, texts
	return &complete
}

// Salted reports whether the templates need a generated value under SaltKey.
func (s *Spec) Salted() bool { return s.templates != nil && s.templates.Salted() }

// renderTemplates takes SaltKey out of data.
func (s *Spec) renderTemplates(data map[string][]byte) (map[string][]byte, error) {
	templates := s.templates
	if s.Salted() {
		templates = templates.WithSeed(data[SaltKey])
		delete(data, SaltKey)
	}
	return templates.Render(data)
}

// certainTemplateFailure is CertainFailure while the templates are unknown. A source that is not there may
// yet be applied, and could hold any key.
func (s *Spec) certainTemplateFailure() error {
	if !errors.Is(s.templateErr, ErrNoSource) {
		return s.templateErr
	}
	if err := s.templates.Check(s.mayTakeIn); err != nil {
		return invalid("%w", err)
	}
	return nil
}
