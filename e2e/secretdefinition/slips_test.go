package secretdefinition

import (
	"encoding/base64"
	"slices"
	"testing"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
)

func TestSlips(t *testing.T) {
	runAll(t, map[string]func(*fixture){
		"an include that matches nothing": misspeltInclude,
		"a misspelt type":                 misspeltType,
		"a value that almost fits":        almostFitting,
		"an empty row and a BOM":          savedByConsolesAndWindows,
	})
}

func misspeltInclude(f *fixture) {
	path := f.put(fields{"password": planted})
	d, fresh := f.define("dataFrom: [{path: %s, include: [password]}]", path), f.define("dataFrom: [{path: %s, include: [pasword]}]", path)
	f.WaitReady(fresh)
	f.waitWarning(fresh, "NothingIncluded", `include "pasword" matches no field`)

	f.WaitReady(d)
	before := f.secret(d.Name)
	f.Update(d, func() { d.Spec.DataFrom[0].Include = slices.Clone(fresh.Spec.DataFrom[0].Include) })
	f.waitFailure(d, corev1alpha1.ReasonNotFound, `"pasword"`, "would lose password")
	f.checkUntouched(before)

	f.Update(d, func() { d.Spec.DataFrom[0].Optional = true })
	f.waitData(d.Name, texts{})
}

func misspeltType(f *fixture) {
	d, _ := f.synced("type: kubernetes.io/dockerconfigjsn")
	f.waitWarning(d, "UnknownType", "write kubernetes.io/dockerconfigjson")
}

func almostFitting(f *fixture) {
	const flat = "-----BEGIN CERTIFICATE----- " + planted + " -----END CERTIFICATE-----"
	path := f.put(fields{"flat": flat, "encoded": base64.StdEncoding.EncodeToString([]byte(`{"auths": {}}`))})
	tls := f.define("{type: kubernetes.io/tls, keysMap: {tls.crt: {path: %s, key: flat}}}", path)
	pull := f.define("{type: kubernetes.io/dockerconfigjson, keysMap: {.dockerconfigjson: {path: %s, key: encoded}}}", path)
	ssh := f.define("{type: kubernetes.io/ssh-auth, keysMap: {ssh-privatekey: {path: %s, key: flat}}}", path)
	f.waitFailure(tls, corev1alpha1.ReasonInvalidSpec, "tls.crt", "line breaks have become spaces")
	f.waitFailure(pull, corev1alpha1.ReasonInvalidSpec, "encoding: base64")
	f.waitData(ssh.Name, texts{"ssh-privatekey": flat})
	f.waitWarning(ssh, "UnusableValue", "line breaks have become spaces")
}

func savedByConsolesAndWindows(f *fixture) {
	path := f.put(fields{"row": `{"A": "1", "": ""}`, "file": "\ufeff{\"B\": \"2\"}\r\n"})
	d := f.define("dataFrom: [{path: %[1]s, key: row}, {path: %[1]s, key: file}]", path)
	f.waitData(d.Name, texts{"A": "1", "B": "2"})
}
