package access_test

import (
	"os"
	"testing"

	"chassis/storage/cluster"
)

func TestMain(m *testing.M) {
	cluster.Main()
	os.Exit(m.Run())
}
