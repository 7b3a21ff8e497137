// Package raw builds the requests of api/openapi.yaml. It is generated.
package raw

//go:generate go run github.com/oapi-codegen/oapi-codegen/v2/cmd/oapi-codegen@v2.9.0 -config codegen.yaml ../../../openapi.yaml
