package backend

import (
	"cmp"
	"net/url"
	"path"
	"regexp"
	"strings"
)

var (
	connectionPlace   = regexp.MustCompile(`\b(host|port|dbname)=\S+`)
	connectionSetting = regexp.MustCompile(`(\w+)\s*=\s*(?:'((?:\\.|[^'\\])*)'|(\S+))`)
)

// postgresAddress names the server, the database, the schema and the table.
func postgresAddress(l lookup) string {
	connection := l.first("conn_str", "$PG_CONN_STR")
	given := connectionSettings(connection)
	if u, err := url.Parse(connection); err == nil && u.Query().Has("sslkey") {
		// The key file's path may differ in every run.
		query := u.Query()
		query.Del("sslkey")
		u.RawQuery = query.Encode()
		connection = u.String()
	}
	// What the string leaves out comes from variables, and a database is named after its user by default.
	place := postgresDatabase(connection, l)
	if given["host"] == "" && cleanConnection(connection) != "" {
		place += qualifier("host", l.first("$PGHOST"), "")
	}
	if given["port"] == "" {
		place += qualifier("port", l.first("$PGPORT"), "5432")
	}
	if given["dbname"] == "" && (cleanConnection(connection) != "" || l.first("$PGDATABASE") == "") {
		place += qualifier("dbname", cmp.Or(l.first("$PGDATABASE"), given["user"], l.first("$PGUSER")), "")
	}
	place += qualifier("service", cmp.Or(given["service"], l.first("$PGSERVICE")), "")
	return strings.TrimSpace(place) + "#" + path.Join(postgresSchema(l), postgresTable(l))
}

func postgresDatabase(connection string, l lookup) string {
	return cmp.Or(cleanConnection(connection), path.Join(l.first("$PGHOST"), l.first("$PGDATABASE")))
}

func postgresSchema(l lookup) string {
	return cmp.Or(l.first("schema_name", "$PG_SCHEMA_NAME"), "terraform_remote_state")
}

// postgresTable is empty for the default. Only OpenTofu has the setting, and reads its variable.
func postgresTable(l lookup) string {
	_, has := l.config["table_name"]
	if table := l.first("table_name", "$PG_TABLE_NAME"); has && table != "states" {
		return table
	}
	return ""
}

// cleanConnection keeps the server and database of a PostgreSQL connection string, in either form.
func cleanConnection(text string) string {
	if strings.Contains(text, "://") {
		return cleanURL(text)
	}
	return strings.Join(connectionPlace.FindAllString(text, -1), " ")
}

// connectionSettings reads a connection string, in either form.
func connectionSettings(text string) map[string]string {
	given := map[string]string{}
	if !strings.Contains(text, "://") {
		for _, match := range connectionSetting.FindAllStringSubmatch(text, -1) {
			given[match[1]] = match[2] + match[3]
		}
	} else if u, err := url.Parse(text); err == nil {
		given["host"], given["port"], given["dbname"], given["user"] = u.Hostname(), u.Port(), strings.TrimPrefix(u.Path, "/"), u.User.Username()
		for name, values := range u.Query() {
			given[name] = values[0]
		}
	}
	return given
}
