// Package routes binds the paths and parameters of api/openapi.yaml to handlers. It is generated.
package routes

//go:generate go run github.com/oapi-codegen/oapi-codegen/v2/cmd/oapi-codegen@v2.9.0 -config codegen.yaml ../../openapi.yaml
