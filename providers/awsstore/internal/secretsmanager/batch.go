package secretsmanager

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/secretsmanager"

	"github.com/credkeel/credkeel/providers/internal/awsauth"
)

// batches is a store.BatchReader. BatchGetSecretValue takes no version, and gives only the current one.
type batches struct {
	get awsauth.Call[sdk.BatchGetSecretValueInput, sdk.BatchGetSecretValueOutput, sdk.Options]
}

func (*batches) BatchSize() int { return 20 }

func (b *batches) ReadBatch(ctx context.Context, names []string) (map[string][]byte, error) {
	out, err := b.get(ctx, &sdk.BatchGetSecretValueInput{SecretIdList: names})
	if err != nil {
		return nil, awsauth.Classify(err)
	}
	values := make(map[string][]byte, len(names))
	for _, secret := range out.SecretValues {
		switch name := aws.ToString(secret.Name); {
		case secret.SecretString != nil:
			values[name] = []byte(*secret.SecretString)
		case secret.SecretBinary != nil:
			values[name] = secret.SecretBinary
		}
	}
	return values, nil
}
