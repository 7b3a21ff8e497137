// Package wire holds the JSON of torq's REST API, generated from api/openapi.yaml.
package wire

//go:generate go run github.com/oapi-codegen/oapi-codegen/v2/cmd/oapi-codegen@v2.9.0 -config codegen.yaml ../openapi.yaml
