package awsauth

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/providers"
)

const (
	// ProofBody is the body of every proof.
	ProofBody = "Action=GetCallerIdentity&Version=2011-06-15"
	// globalRegion is the one that requests to STS's global endpoint are signed for.
	globalRegion = "us-east-1"
)

// Prover shows a third party who it is, with a signed request that the third party sends to STS.
type Prover struct {
	keys        aws.CredentialsProvider
	region, url string
}

// NewProver signs with the connection's Secret, or else as the operator. With no region, it signs
// for STS's global endpoint. It sends nothing.
func NewProver(conn providers.Connection, region string) (*Prover, error) {
	p := &Prover{region: cmp.Or(region, globalRegion)}
	endpoint, err := sts.NewDefaultEndpointResolverV2().ResolveEndpoint(context.Background(),
		sts.EndpointParameters{Region: &p.region, UseGlobalEndpoint: new(region == "")})
	if err != nil {
		return nil, providers.Errorf(providers.ErrInvalid, "%q is not an AWS region; correct it", region)
	}
	p.url = endpoint.URI.String() + "/"
	p.keys, err = baseKeys(conn, &corev1alpha1.AWS{Region: cmp.Or(region, os.Getenv("AWS_REGION"), globalRegion)})
	return p, err
}

// Sign returns a POST of ProofBody whose signature covers the given headers too.
func (p *Prover) Sign(ctx context.Context, header http.Header) (*http.Request, error) {
	keys, err := p.keys.Retrieve(ctx)
	if err != nil {
		return nil, Classify(err)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, p.url, strings.NewReader(ProofBody))
	if err == nil {
		request.Header = header.Clone()
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded; charset=utf-8")
		digest := sha256.Sum256([]byte(ProofBody))
		err = v4.NewSigner().SignHTTP(ctx, keys, request, hex.EncodeToString(digest[:]), "sts", p.region, time.Now())
	}
	if err != nil {
		return nil, providers.Errorf(providers.ErrInvalid, "no request to STS can be signed for region %q; correct it", p.region)
	}
	return request, nil
}
