package iamuser

import (
	"time"

	iamv1alpha1 "github.com/credkeel/credkeel/apis/iam/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/credential"
)

// report computes the status of the keys from the observation and from how the steps went.
func (p *planner) report(now time.Time) {
	status, r := &p.pass.Object.Status, p.rotator.Rotation
	p.reportRevocation(now)
	if status.ForeignAccessKeys = nil; p.AccessKey {
		status.ForeignAccessKeys = p.keys.foreign()
	}
	switch {
	case p.rotator.InService.ID == "" && p.revoke.Done():
		status.AccessKey, status.Rotation = nil, iamv1alpha1.KeyRotationStatus{}
	case p.rotator.InService.ID != "" && p.publish.Done():
		status.AccessKey = &iamv1alpha1.AccessKeyStatus{ID: p.rotator.InService.ID, SecretName: secretName(p.pass.Object)}
		status.Rotation = iamv1alpha1.KeyRotationStatus{
			Last: credential.StatusTime(r.Last), Next: credential.StatusTime(p.rotator.Schedule.Next(r)), Request: r.Request,
			PreviousAccessKeyID: r.Previous, OverlapEnds: credential.StatusTime(r.OverlapEnds), WaitingFor: p.rotator.WaitingFor,
		}
	}
}

func (p *planner) reportRevocation(now time.Time) {
	status := &p.pass.Object.Status
	if p.revoke != nil && p.revoke.Done() {
		status.AccessKey, status.Rotation = nil, iamv1alpha1.KeyRotationStatus{}
	}
	if request := revocationOf(p.pass.Object).Open(); request != "" && p.revoke.Done() {
		status.Revocation = &iamv1alpha1.KeyRevocation{Request: request, Time: *credential.StatusTime(now)}
	}
}
