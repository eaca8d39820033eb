//go:build linux

package driver

import (
	"os"
	"testing"
	"time"

	"github.com/cmmc/cmmc/internal/testing/testenv"
)

// A server whose file is upgraded must not cache its runtime under the name that the new version will look for.
func TestCachedNameOutlastsAnUpgrade(t *testing.T) {
	path, err := os.Executable()
	testenv.Check(t, err)
	o := Options{Target: defaultTarget()}
	before := o.cachedName("")
	testenv.Check(t, os.Chtimes(path, time.Time{}, time.Now()))
	testenv.Equal(t, o.cachedName(""), before)
}
