package user

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/grant"
)

// Access describes a User to `credkeel status` and `doctor`. It lists both users of a rotation's
// overlap, which have the same rights.
func Access(object client.Object) ([]grant.Right, []corev1alpha1.Workload) {
	user := object.(*brokerv1alpha1.User)
	var remarks []string
	if revocation := user.Status.Revocation; revocation != nil && revocation.Locked {
		remarks = append(remarks, "locked by revoke-at until its password is changed")
	}
	rights := loginRights(user.Spec, cmp.Or(user.Status.Username, user.Spec.Username), remarks...)
	if rotation := user.Status.Rotation; rotation.PreviousUsername != "" {
		remark := "the previous user of a rotation"
		if rotation.WaitingFor != "" {
			remark += ", kept for " + rotation.WaitingFor
		} else if rotation.OverlapEnds != nil {
			remark += ", until " + rotation.OverlapEnds.UTC().Format(time.RFC3339)
		}
		rights = append(rights, loginRights(user.Spec, rotation.PreviousUsername, remark)...)
	}
	return rights, user.Spec.Restart
}

func loginRights(spec brokerv1alpha1.UserSpec, name string, remarks ...string) []grant.Right {
	if spec.Permissions == nil {
		remarks = append(remarks, "its permissions are not managed")
	}
	rights := []grant.Right{{Subject: name, Access: "login", Detail: strings.Join(remarks, "; ")}}
	for _, tag := range spec.Tags {
		rights = append(rights, grant.Right{Subject: name, Access: "tag", Resource: tag})
	}
	for _, p := range spec.Permissions {
		rights = append(rights, grant.Right{Subject: name, Access: "vhost", Resource: string(p.VHost),
			Detail: fmt.Sprintf("configure='%s' write='%s' read='%s'", p.Configure, p.Write, p.Read)})
	}
	for _, p := range spec.TopicPermissions {
		rights = append(rights, grant.Right{Subject: name, Access: "topic", Resource: string(p.VHost),
			Detail: fmt.Sprintf("exchange='%s' write='%s' read='%s'", p.Exchange, p.Write, p.Read)})
	}
	return rights
}
