package loop

import (
	"encoding/json"

	"k8s.io/apimachinery/pkg/types"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
)

// firstPinAnnotation says where an object's things are until its status does. It is written with
// the finalizer, and so before anything is created, at the cost of no further request.
const firstPinAnnotation = "credkeel.io/first-backend"

type firstPin struct {
	corev1alpha1.BackendPin
	// UID keeps a copy of the object, or a restored one, from being bound by it.
	UID types.UID `json:"uid"`
}

// located reports whether a pin names a broker or account, and not only a Backend.
func located(pin *corev1alpha1.BackendPin) bool { return pin != nil && pin.System != "" }

// firstPinToNote returns the annotation that the object lacks, or "" if it or its status knows as much.
func (p *Pass[O]) firstPinToNote() string {
	pin := p.Object.SyncStatus().Backend
	if !located(pin) || located(p.reported.SyncStatus().Backend) {
		return ""
	}
	note, _ := json.Marshal(firstPin{*pin, p.stored.GetUID()}) // Strings and a bool always encode.
	if string(note) == p.stored.GetAnnotations()[firstPinAnnotation] {
		return ""
	}
	return string(note)
}

// recoverPin makes up for a status that was never written.
func (p *Pass[O]) recoverPin() {
	var noted firstPin
	if status := p.Object.SyncStatus(); !located(status.Backend) && p.storage.holds(p.stored) &&
		json.Unmarshal([]byte(p.stored.GetAnnotations()[firstPinAnnotation]), &noted) == nil && noted.UID == p.stored.GetUID() {
		status.Backend = &noted.BackendPin
	}
}

// moving reports whether the object may own things through another Backend than the one it resolved to.
func (p *Pass[O]) moving() bool {
	old := p.Object.SyncStatus().Backend
	return located(old) && p.storage.holds(p.stored) && !p.pinnedTo(old)
}

func (p *Pass[O]) pinnedTo(pin *corev1alpha1.BackendPin) bool {
	return pin != nil && pin.Name == p.Backend.Pin.Name && pin.Scope == p.Backend.Pin.Scope
}

// pin records the Backend in status. An empty system keeps what is known of that Backend.
func (p *Pass[O]) pin(system string) {
	pin := p.Backend.Pin
	if old := p.Object.SyncStatus().Backend; system == "" && p.pinnedTo(old) {
		system = old.System
	}
	pin.System = system
	p.Object.SyncStatus().Backend = &pin
}
