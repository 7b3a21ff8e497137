package confine

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/jackc/pgx/v5/pgconn"
)

// defaultSocketDirs are where PostgreSQL also listens, whatever address torq uses. It often needs no password there.
var defaultSocketDirs = []string{"/var/run/postgresql", "/tmp"}

// database describes how this user can connect to PostgreSQL.
type database struct {
	// files hold passwords and keys, or are sockets.
	files []string
	inUse bool
	// trustsUser is true if torq itself gets in by a socket, with no password.
	trustsUser bool
}

func findDatabase() database {
	home, address := os.Getenv("HOME"), os.Getenv("TORQ_DATABASE_URL")
	parsed, err := url.Parse(address)
	if address == "" || err != nil {
		return database{}
	}
	d := database{inUse: true}
	for _, name := range []string{".pgpass", ".pg_service.conf", ".postgresql/postgresql.key"} {
		if file := filepath.Join(home, name); isOwnFile(file) {
			d.files = append(d.files, file)
		}
	}
	for _, file := range []string{
		os.Getenv("PGPASSFILE"), os.Getenv("PGSERVICEFILE"), os.Getenv("PGSSLKEY"),
		parsed.Query().Get("passfile"), parsed.Query().Get("servicefile"), parsed.Query().Get("sslkey"),
	} {
		if whole, err := filepath.Abs(file); err == nil && file != "" {
			d.files = append(d.files, whole)
		}
	}
	config, err := pgconn.ParseConfig(address)
	if err != nil {
		return d
	}
	for _, host := range append(config.Fallbacks, &pgconn.FallbackConfig{Host: config.Host, Port: config.Port}) {
		folders := defaultSocketDirs
		if filepath.IsAbs(host.Host) {
			folders, d.trustsUser = append([]string{host.Host}, folders...), config.Password == ""
		}
		for _, folder := range folders {
			d.files = append(d.files, socketIn(folder, host.Port, home))
		}
	}
	return d
}

// isOwnFile is false for a link to another user's file. A run could plant such a link to hide that file from other
// runs.
func isOwnFile(path string) bool {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return false
	}
	real, _ := filepath.EvalSymlinks(path)
	return real == path || int(info.Sys().(*syscall.Stat_t).Uid) == os.Geteuid()
}

// socketIn returns the whole folder if that is PostgreSQL's own, since the socket is made anew at each of its starts.
func socketIn(folder string, port uint16, home string) string {
	if info, err := os.Stat(folder); err == nil && info.Mode()&os.ModeSticky != 0 || strings.HasPrefix(home+"/", filepath.Clean(folder)+"/") {
		return filepath.Join(folder, fmt.Sprint(".s.PGSQL.", port))
	}
	return folder
}

// isPassword reports whether a NAME=value is a password that torq would use.
func (d database) isPassword(pair string) bool {
	name, _, _ := strings.Cut(pair, "=")
	return d.inUse && slices.Contains([]string{"PGPASSWORD", "PGSSLPASSWORD"}, name)
}
