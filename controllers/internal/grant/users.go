package grant

import corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"

// User is everything that one User asks for.
type User struct {
	// Name is the username in use, wherever it came from.
	Name   string
	VHosts []string
	Tags   []string
	Adopt  bool
}

// AllowUser returns a Denied error unless one grant covers the whole request.
func (s Set) AllowUser(request User) error {
	return s.judge("users", func(grant *corev1alpha1.Grant) (over excess, relevant bool) {
		granted := grant.Users
		if granted == nil {
			return nil, false
		}
		over.require("username", names(granted.Names, s.namespace), request.Name)
		over.require("vhost", names(granted.VHosts, s.namespace), request.VHosts...)
		over.require("tag", names(granted.Tags, s.namespace), request.Tags...)
		over.requireFlag("adoption", request.Adopt, granted.Adopt)
		return over, true
	})
}
