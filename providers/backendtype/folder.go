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
	return startOfName(path, spellAzure(path), "Key Vault", checkAzure)
}

// startOfName is the Folder of a store whose names hold no slash.
func startOfName(path, spelled, store string, check func(string) error) (string, error) {
	switch {
	case spelled == "":
		return wholeStore, nil
	case strings.HasSuffix(path, "/"):
		// No name goes on with a slash, and dropping it would have shop/ find shopping.
		return "", providers.Errorf(providers.ErrInvalid, "path %q ends in a slash, and %s has no folders; give the start of a name, or / for every secret", path, store)
	default:
		return checked(spelled, check)
	}
}

func checked(path string, check func(string) error) (string, error) {
	if err := check(path); err != nil {
		return "", err
	}
	return path, nil
}
