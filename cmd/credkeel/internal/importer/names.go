package importer

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// maxSlug leaves room for a digest within the 63 characters of a label's value.
const maxSlug = 54

var notInSlug = regexp.MustCompile(`[^a-z0-9]+`)

// objectNames gives each name in a backend an object name of its own that is not among taken. It is
// given all of them, so that imports of different selections agree.
func objectNames(names []string, namespace string, taken []string) map[string]string {
	slugs, wanted := map[string]string{}, map[string]int{}
	for _, name := range names {
		slug := strings.Trim(notInSlug.ReplaceAllString(strings.ToLower(strings.TrimPrefix(name, namespace+".")), "-"), "-")
		slugs[name] = strings.TrimRight(slug[:min(len(slug), maxSlug)], "-")
		wanted[slugs[name]]++
	}
	given := map[string]string{}
	for _, name := range names {
		slug := slugs[name]
		if slug == "" || slices.Contains(taken, slug) || wanted[slug] > 1 && slug != name {
			slug = withDigest(cmp.Or(slug, "x"), name)
			for slices.Contains(taken, slug) || wanted[slug] > 0 {
				slug = withDigest(slug[:strings.LastIndex(slug, "-")], name+slug)
			}
			wanted[slug]++
		}
		given[name] = slug
	}
	return given
}

func withDigest(slug, of string) string {
	sum := sha256.Sum256([]byte(of))
	return fmt.Sprintf("%s-%x", slug, sum[:4])
}
