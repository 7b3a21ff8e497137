package tool

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestOnlyTheProgramItselfIsNoWrapper(t *testing.T) {
	for _, test := range []struct {
		target  string
		size    int64
		wrapper bool
	}{{"terraform_1.9.8", 90 << 20, false}, {"mise", 90 << 20, true}, {"terraform-shim", 200, true}} {
		dir := t.TempDir()
		target, link := filepath.Join(dir, test.target), filepath.Join(dir, "terraform")
		if err := errors.Join(os.WriteFile(target, nil, 0o700), os.Truncate(target, test.size), os.Symlink(target, link)); err != nil {
			t.Fatal(err)
		}
		if (Tool{Name: Terraform, Path: link, Source: fromPath}).IsWrapper() != test.wrapper {
			t.Errorf("%+v is taken for the opposite", test)
		}
	}
}
