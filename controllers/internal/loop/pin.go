package loop

import (
	"encoding/json"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
)

// pinAnnotation says where an object's things are until its status does. It is written with the
// finalizer, and so before anything is created, at the cost of no further request.
const pinAnnotation = "credkeel.io/pinned-backend"

type notedPin struct {
	corev1alpha1.BackendPin
	// UID keeps a copy of the object, or a restored one, from being bound by it.
	UID        types.UID `json:"uid"`
	Generation int64     `json:"generation"`
}

// systemOf returns the broker or account of a pin, which may be nil or not know it yet.
func systemOf(pin *corev1alpha1.BackendPin) string {
	return ptr.Deref(pin, corev1alpha1.BackendPin{}).System
}

// pinToNote returns the annotation that the object lacks, or "" if it or its status knows as much.
func (p *Pass[O]) pinToNote() string {
	pin := p.Object.SyncStatus().Backend
	if systemOf(pin) == "" || pin.System == systemOf(p.reported.SyncStatus().Backend) {
		return ""
	}
	note, _ := json.Marshal(notedPin{*pin, p.stored.GetUID(), p.Object.GetGeneration()}) // It has nothing that cannot be encoded.
	if string(note) == p.stored.GetAnnotations()[pinAnnotation] {
		return ""
	}
	return string(note)
}

// recoverPin makes up for a status that a kill kept from being written.
func (p *Pass[O]) recoverPin() {
	var noted notedPin
	if !p.storage.holds(p.stored) || json.Unmarshal([]byte(p.stored.GetAnnotations()[pinAnnotation]), &noted) != nil || noted.UID != p.stored.GetUID() {
		return
	}
	// A status of the same generation may be from before the Backend first answered.
	status, unanswered := p.Object.SyncStatus(), noted.BackendPin
	unanswered.System = ""
	if status.ObservedGeneration < noted.Generation || status.ObservedGeneration == noted.Generation && ptr.Equal(status.Backend, &unanswered) {
		status.Backend = &noted.BackendPin
	}
}

// moving reports whether the object may own things through another Backend than the one it resolved to.
func (p *Pass[O]) moving() bool {
	old := p.Object.SyncStatus().Backend
	return systemOf(old) != "" && p.storage.holds(p.stored) && !p.pinnedTo(old)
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
