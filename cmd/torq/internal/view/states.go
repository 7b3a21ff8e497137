package view

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/torq-env/torq/api/wire"
)

// StateVersions writes a line for each version of a state, and one for each of its strays.
func StateVersions(w io.Writer, versions []wire.StateVersion) {
	rows := [][]string{Header("VERSION", "TIME", "KIND", "LINEAGE", "SERIAL", "RESOURCES", "UNKNOWN TO TEARDOWN")}
	for _, v := range versions {
		kind := faint.Render("earlier")
		if v.Current {
			kind = green.Render("current")
		} else if v.Recovery {
			kind = yellow.Render("recovery")
		}
		rows = append(rows, []string{
			fmt.Sprint(v.Version), v.At.Local().Format(time.DateTime), kind, fmt.Sprintf("%.8s", firstLine(v.Lineage)),
			fmt.Sprint(v.Serial), fmt.Sprint(v.Resources), Plain(strings.Join(v.Strays, "\n")),
		})
	}
	Table(w, "", rows)
}
