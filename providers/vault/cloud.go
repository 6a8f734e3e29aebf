package vault

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/internal/awsauth"
	"github.com/credkeel/credkeel/providers/internal/gcpauth"
)

// signedJWTLife leaves room for clocks that differ, below the 15 minutes that a role allows by default.
const signedJWTLife = 10 * time.Minute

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

// gcpMethod hands Vault a JWT that a service account has signed for one role.
func gcpMethod(conn providers.Connection, server *server, auth *corev1alpha1.VaultGCPAuth) (method, error) {
	mount, err := newAuthMount(server, auth.VaultMount, "gcp")
	if err != nil {
		return nil, err
	}
	var key string
	if auth.SecretRef != nil {
		if key, err = credential(conn, "credentials.json"); err != nil {
			return nil, err
		}
	} else if !conn.Trusted {
		return nil, providers.Errorf(providers.ErrDenied, "a local Backend cannot use the operator's Google identity; set gcp.secretRef")
	}
	refused := mount.refused(fmt.Sprintf("check that role %q exists there, is of type iam and is bound to the service account", auth.Role))
	return func(ctx context.Context) (*token, error) {
		jwt, err := gcpauth.SignJWT(ctx, key, auth.ServiceAccountEmail, "vault/"+auth.Role, time.Now().Add(signedJWTLife))
		if err != nil {
			return nil, err
		}
		return mount.login(ctx, map[string]string{"role": auth.Role, "jwt": jwt}, func(int) error { return refused })
	}, nil
}
