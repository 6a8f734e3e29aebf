package vault

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/internal/awsauth"
)

// awsMethod hands Vault a signed request, with which Vault asks STS who signed it.
func awsMethod(conn providers.Connection, server *server, auth *corev1alpha1.VaultAWSAuth) (method, error) {
	mount, err := newAuthMount(server, auth.VaultMount, "aws")
	if err != nil {
		return nil, err
	}
	prover, err := awsauth.NewProver(conn, auth.Region)
	if err != nil {
		return nil, err
	}
	header := http.Header{}
	if auth.ServerID != "" {
		header.Set("X-Vault-AWS-IAM-Server-ID", auth.ServerID)
	}
	refused := mount.refused(fmt.Sprintf("check that role %q exists there and is bound to the AWS identity, and that region and serverID match the method's sts_region and iam_server_id_header_value", auth.Role))
	return func(ctx context.Context) (*token, error) {
		proof, err := prover.Sign(ctx, header)
		if err != nil {
			return nil, err
		}
		signed, err := json.Marshal(proof.Header)
		if err != nil {
			return nil, err
		}
		encode := base64.StdEncoding.EncodeToString
		return mount.login(ctx, map[string]string{
			"role":                    auth.Role,
			"iam_http_request_method": proof.Method,
			"iam_request_url":         encode([]byte(proof.URL.String())),
			"iam_request_headers":     encode(signed),
			"iam_request_body":        encode([]byte(awsauth.ProofBody)),
		}, func(int) error { return refused })
	}, nil
}
