package tool

import "testing"

func TestATestedVersionIsPreferredToAnyOther(t *testing.T) {
	s, newest, oldest := newSite(t), NewestTested(Terraform), Tested(Terraform)[0]
	s.publish(Terraform, oldest, "1.9.8", newest, "9.0.0")
	c := s.cache("path,vendor")
	r := Request{Name: Terraform, PreferTested: true, Environ: pathOf(script(t, t.TempDir(), "terraform", "echo Terraform v8.0.0"))}
	for constraint, want := range map[string]string{"": newest, "< 1.10": oldest, "~> 1.9.0": "1.9.8", "> " + newest: "8.0.0", "1.9.8": "1.9.8"} {
		r.Constraints = []string{constraint}
		expectVersion(t, c, r, want)
	}
}

func TestAnotherVersionServesWhileTheTestedOneCannotBeHad(t *testing.T) {
	s := newSite(t)
	list := s.publish(Terragrunt, "9.0.0").list
	r := Request{Name: Terragrunt, PreferTested: true, Environ: pathOf(script(t, t.TempDir(), "terragrunt", "echo terragrunt version v0.1.0"))}
	expectVersion(t, s.cache("path"), r, "0.1.0")

	c := s.cache("path,vendor")
	for range 3 {
		expectVersion(t, c, r, "0.1.0")
	}
	if asked := s.count(list); asked != 1 {
		t.Errorf("the vendor was asked %d times", asked)
	}

	// The pause keeps no run from a copy that has appeared meanwhile.
	r.Environ = pathOf(script(t, t.TempDir(), "terragrunt", "echo terragrunt version v"+NewestTested(Terragrunt)),
		script(t, t.TempDir(), "terragrunt", "echo terragrunt version v8.0.0"))
	expectVersion(t, c, r, NewestTested(Terragrunt))

	r.Environ = []string{}
	expectVersion(t, c, r, "9.0.0")
}
