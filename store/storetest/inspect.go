package storetest

import (
	"database/sql"
	"os"
	"path/filepath"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib" // registers the driver
	_ "github.com/mattn/go-sqlite3"    // registers the driver
)

// SQL opens a database directly, for a test that looks at its rows.
func SQL(t testing.TB, address string) *sql.DB {
	t.Helper()
	driver := "pgx"
	if filepath.IsAbs(address) {
		driver = "sqlite3"
	}
	db, err := sql.Open(driver, address)
	check(t, err)
	t.Cleanup(func() { db.Close() })
	return db
}

// Tables names a database's tables.
func Tables(t testing.TB, address string) []string {
	t.Helper()
	if filepath.IsAbs(address) {
		return texts(t, address, `SELECT name FROM sqlite_master WHERE type = 'table' ORDER BY name`)
	}
	return texts(t, address, `SELECT tablename FROM pg_tables WHERE schemaname = current_schema() ORDER BY tablename`)
}

// Contents returns what a stolen copy would hold: SQLite's files, or the values in PostgreSQL's tables.
func Contents(t testing.TB, address string) (contents []byte) {
	t.Helper()
	if !filepath.IsAbs(address) {
		for _, table := range Tables(t, address) {
			for _, value := range texts(t, address, `SELECT * FROM `+table) {
				contents = append(contents, value...)
			}
		}
		return contents
	}
	files, err := filepath.Glob(address + "*")
	check(t, err)
	for _, file := range files {
		content, err := os.ReadFile(file)
		check(t, err)
		contents = append(contents, content...)
	}
	return contents
}

// texts returns every column of every row.
func texts(t testing.TB, address, query string) (values []string) {
	t.Helper()
	db := SQL(t, address)
	defer db.Close()
	rows, err := db.Query(query)
	check(t, err)
	defer rows.Close()
	columns, err := rows.Columns()
	check(t, err)
	row := make([]any, len(columns))
	for i := range row {
		row[i] = new(sql.NullString)
	}
	for rows.Next() {
		check(t, rows.Scan(row...))
		for _, value := range row {
			values = append(values, value.(*sql.NullString).String)
		}
	}
	check(t, rows.Err())
	return values
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
