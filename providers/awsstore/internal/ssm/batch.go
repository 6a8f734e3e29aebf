package ssm

import (
	"context"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/credkeel/credkeel/providers/internal/awsauth"
)

// batches is a store.BatchReader, whose names may have a selector.
type batches struct {
	get awsauth.Call[sdk.GetParametersInput, sdk.GetParametersOutput, sdk.Options]
}

func (*batches) BatchSize() int { return 10 }

func (b *batches) ReadBatch(ctx context.Context, names []string) (map[string][]byte, error) {
	out, err := b.get(ctx, &sdk.GetParametersInput{Names: names, WithDecryption: aws.Bool(true)})
	if err != nil {
		return nil, awsauth.Classify(err)
	}
	values := make(map[string][]byte, len(names))
	for _, parameter := range out.Parameters {
		// AWS documents the selector as name:label, and sends :label.
		version := aws.ToString(parameter.Selector)
		if version = version[strings.LastIndex(version, ":")+1:]; parameter.Value != nil {
			values[selected(aws.ToString(parameter.Name), version)] = []byte(*parameter.Value)
		}
	}
	return values, nil
}
