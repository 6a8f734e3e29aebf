package secretdefinition

import (
	"errors"
	"testing"

	"sigs.k8s.io/yaml"

	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
)

func TestWhatWasIssuedEndsAfterItsDefinitionHasMovedOn(t *testing.T) {
	f := alone(t)
	e, _ := f.pkiEngine("1h")
	e.allowRevoking()
	e.revokeWhenDenied()
	d, certificate := e.certified()
	f.Update(d, func() {
		d.Spec = secretsv1alpha1.SecretDefinitionSpec{}
		f.Must(yaml.UnmarshalStrict([]byte(`generate: {password: {type: Password}}`), &d.Spec))
	})
	f.WaitReady(d)
	f.Reconcile(d)
	before := f.secret(d.Name)

	f.Update(e.backend, func() { e.backend.Spec.Grants = nil })
	f.Eventually(func() error {
		if list, err := e.Vault().Logical().List(e.pkiMount() + "/certs/revoked"); list == nil {
			return errors.Join(err, errors.New("nothing has been revoked"))
		}
		return nil
	})
	e.checkRevoked(certificate)
	f.Reconcile(d)
	f.WaitReady(d)
	if after := f.secret(d.Name); after.ResourceVersion != before.ResourceVersion {
		t.Error("the Secret was changed, though nothing in it came from that Backend")
	}
}
