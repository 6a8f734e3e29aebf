package backendtype

import (
	"strings"

	"github.com/credkeel/credkeel/providers"
)

// wholeStore is the path that lists all of a store without folders.
const wholeStore = "/"

func vaultFolder(path string) (string, error) {
	folder := dropSpareSlashes(path)
	if folder == "" {
		return "", providers.Errorf(providers.ErrInvalid, "path %q names no mount; name one, as in secret/data, or a folder in it", path)
	}
	return checked(folder+"/", checkVault)
}

func awsFolder(path string) (string, error) {
	switch folder := spellAWS(path); {
	case folder == "":
		return wholeStore, nil
	case folder == parameterPrefix+"/":
		return folder, nil
	case strings.HasSuffix(path, "/"), strings.HasPrefix(folder, parameterPrefix):
		return checked(folder+"/", checkAWS)
	default:
		return checked(folder, checkAWS)
	}
}

func azureFolder(path string) (string, error) {
	switch start := spellAzure(path); {
	case start == "":
		return wholeStore, nil
	case strings.HasSuffix(path, "/"):
		// No name goes on with a slash, and dropping it would have shop/ find shopping.
		return "", providers.Errorf(providers.ErrInvalid, "path %q ends in a slash, and Key Vault has no folders; give the start of a name, or / for every secret", path)
	default:
		return checked(start, checkAzure)
	}
}

func checked(path string, check func(string) error) (string, error) {
	if err := check(path); err != nil {
		return "", err
	}
	return path, nil
}
