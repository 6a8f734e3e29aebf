package stack

import (
	"context"
	"net/http"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/iam"

	"github.com/credkeel/credkeel/e2e/internal/process"
)

// AWS is moto, which imitates IAM and STS. It accepts any keys.
type AWS struct {
	URL             string `json:"url"`
	Region          string `json:"region"`
	AccessKeyID     string `json:"accessKeyID"`
	SecretAccessKey string `json:"secretAccessKey"`
}

// Config is an SDK configuration that takes nothing from the environment.
func (a AWS) Config() aws.Config {
	return aws.Config{
		Region:       a.Region,
		BaseEndpoint: &a.URL,
		Credentials:  credentials.NewStaticCredentialsProvider(a.AccessKeyID, a.SecretAccessKey, ""),
	}
}

// IAM is a client for the default account.
func (a AWS) IAM() *iam.Client { return iam.NewFromConfig(a.Config()) }

// StartAWS starts moto. It holds no AWS-managed policies, which would take
// seconds to load for each account.
func (h *Host) StartAWS(ctx context.Context) (AWS, error) {
	ports, err := process.FreePorts(ctx, 1)
	if err != nil {
		return AWS{}, err
	}
	a := AWS{URL: "http://" + ports[0].Addr(), Region: "us-east-1", AccessKeyID: "local", SecretAccessKey: "local-secret-key"}
	dir, err := h.prepare("moto", nil)
	if err != nil {
		return a, err
	}
	return a, h.run(ctx, server{
		dir:  dir,
		argv: []string{h.Tools.Conda("bin", "moto_server"), "--host=127.0.0.1", "--port=" + ports[0].String()},
		env:  []string{"AWS_EC2_METADATA_DISABLED=true"},
		// Moto loads a service on its first request, so ask for IAM itself.
		ready: func(ctx context.Context) error {
			_, err := a.IAM().ListGroups(ctx, nil, func(o *iam.Options) {
				o.Retryer, o.HTTPClient = aws.NopRetryer{}, http.DefaultClient
			})
			return err
		},
	})
}
