package v1alpha1

// KeepPasswordAnnotation has a User on which it is "true" keep the password that the broker has, for
// as long as the Secret in spec.importCredentialsSecret does not exist. An operator that does not
// know the annotation waits for that Secret, and so changes no password either.
const KeepPasswordAnnotation = "credkeel.io/keep-password"
