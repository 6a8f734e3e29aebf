package grant

import corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"

// User is everything that one User asks for.
type User struct {
	// Name is the username in use, wherever it came from.
	Name   string   `json:"name"`
	VHosts []string `json:"vhosts,omitempty"`
	Tags   []string `json:"tags,omitempty"`
	Adopt  bool     `json:"-"`
	// TopicsOnly are those of VHosts in which it asks for topic permissions alone.
	TopicsOnly []string `json:"topicsOnly,omitempty"`
}

// AllowUser returns a Denied error unless one grant covers the whole request.
func (s Set) AllowUser(request User) error {
	return s.asking(Request{User: &request}).Judge("users", func(grant *corev1alpha1.Grant) (over Excess, relevant bool) {
		granted := grant.Users
		if granted == nil {
			return nil, false
		}
		over.Require("username", s.Names(granted.Names), request.Name)
		over.Require("vhost", s.Names(granted.VHosts), request.VHosts...)
		over.Require("tag", s.keywords(granted.Tags), request.Tags...)
		over.RequireFlag("adoption", request.Adopt, granted.Adopt)
		return over, true
	})
}
