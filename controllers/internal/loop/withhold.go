package loop

import corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"

// Withholds reports whether the backend's replies are kept out of status. A tenant's own Backend
// may point anywhere, so status must not become a way to read them.
func (p *Pass[O]) Withholds() bool {
	return !p.Preview && p.Backend.Pin.Scope == corev1alpha1.ScopeLocal
}
