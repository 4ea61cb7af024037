//go:build !linux

package e2e

func init() {
	for _, verb := range []string{"memory-under", "fill-disk", "free-disk"} {
		caseDirectives[verb] = always(func(p *casePlay) { p.t.Skip("the case needs Linux") })
	}
}
