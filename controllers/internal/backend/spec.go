package backend

import corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"

// connectionSpec returns the part of a spec that a client depends on, so that a change to
// grants or mode keeps the client and its login.
func connectionSpec(spec corev1alpha1.BackendSpec) corev1alpha1.BackendSpec {
	spec.DefaultFor, spec.Mode, spec.Grants = nil, "", nil
	spec.OnDenied, spec.RemovalLimit = nil, nil
	if spec.AWS != nil {
		aws := *spec.AWS
		aws.BlockedUsers = nil
		spec.AWS = &aws
	}
	return spec
}
