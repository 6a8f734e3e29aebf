package user

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/credential"
	"github.com/credkeel/credkeel/controllers/internal/ownertag"
	"github.com/credkeel/credkeel/providers/broker"
)

// report computes status from the observation and from how the steps went. The loop adds the conditions.
func (p *planner) report() {
	status, c, current := &p.user.Status, p.credentials, &p.current
	handedOver := p.handOver != nil && p.handOver.Done()
	if handedOver || !current.renaming && (p.put.Done() || current.ownedBy == ownertag.ThisObject) {
		p.reportInService()
	}
	if p.newRevocation != nil {
		status.Revocation = p.newRevocation
	}
	p.reportCloses()
	// The record of rotations for a new password counts once it is in the Secret.
	if p.publish.Done() || !c.justGenerated {
		p.reportRotation()
	}

	if p.rotated() {
		p.lastPasswords.Store(p.user.UID, new(broker.HashPassword(p.rotator.InService.Value)))
	} else if p.put.Done() || c.justGenerated && p.publish.Done() {
		p.lastPasswords.Store(p.user.UID, new(current.password.hash))
	}

	if p.pass.Mode == corev1alpha1.ModeEnforce {
		// An entry stays on record until it is gone, also from the old user of a rename or a rotation.
		gone := without(current.managed, current.state.Access)
		if !handedOver {
			gone = without(gone, current.renamedAccess)
		}
		if !p.previous.deleted {
			gone = without(gone, p.previous.state.Access)
		}
		status.Managed = managedRecord(overlay(without(current.managed, gone), p.declared))
	}
}

func (p *planner) rotated() bool { return p.rotator.InService.ID == counterpart(p.current.name) }

// reportInService names the user that applications are to use, and its Secrets once they are written.
func (p *planner) reportInService() {
	status := &p.user.Status
	status.Username, status.Adopted = p.rotator.InService.ID, p.current.adopted
	if !p.publish.Done() {
		return
	}
	status.Credentials, status.Binding = &corev1alpha1.SecretRef{Name: generatedName(p.user)}, nil
	if p.secrets.keeps {
		status.Credentials = nil
	} else if p.credentials.imported {
		status.Credentials.Name = p.secrets.imported.Name
	}
	if p.secrets.generates && !p.loginOnly() {
		status.Binding = &corev1alpha1.SecretRef{Name: generatedName(p.user)}
	}
}

// reportCloses notes the connections that are still to be closed.
func (p *planner) reportCloses() {
	current, previous := p.current.pendingClose, p.previous.pendingClose
	if p.rotated() { // The user that was in service is the previous one by now.
		current, previous = "", current
	}
	p.user.Status.PendingDisconnect, p.user.Status.Rotation.PendingDisconnect = current, previous
}

func (p *planner) reportRotation() {
	status, r := &p.user.Status.Rotation, p.rotator.Rotation
	status.Last, status.Next, status.Request = credential.StatusTime(r.Last), credential.StatusTime(p.rotator.Schedule.Next(r)), r.Request
	status.PreviousUsername, status.OverlapEnds, status.WaitingFor = r.Previous, credential.StatusTime(r.OverlapEnds), p.rotator.WaitingFor
	if r.Previous == "" {
		status.PendingDisconnect = ""
	}
}

// deadlines gives the metrics the next rotation. A password does not expire.
func deadlines(user *brokerv1alpha1.User) (due, expiry time.Time) {
	if hasEnded(user) { // Nothing rotates until the access is given back.
		return due, expiry
	}
	status := user.Status.Rotation
	return scheduleOf(user).Due(status.Next, status.OverlapEnds, status.Request), time.Time{}
}

func timeOf(at *metav1.Time) time.Time { return ptr.Deref(at, metav1.Time{}).Time }
