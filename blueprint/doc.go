// Package blueprint reads torq's blueprints: YAML files that declare inputs, the grains to deploy,
// and outputs. It does no I/O, and a parsed [Blueprint] may be used from several goroutines.
//
// # Parsing and validating
//
// [Parse] checks every key, compiles each template, checks what the templates refer to, and finds each
// grain's dependencies. It carries on past a mistake, so one call reports them all as [Diagnostics].
// A blueprint can be launched if none of those is an error, [Blueprint.Unsupported] is empty, and it is
// not [Metadata.Blocked]. [Schema] describes the same keys to editors.
//
// # Rendering
//
//  1. [Blueprint.ResolveInputs] checks a user's answers and fills in defaults. The values go in a [Scope].
//  2. Take the grains in an order that puts each after those in its DependsOn. [Grain.Expand] says
//     whether a grain is skipped, and which instances its matrix has.
//  3. [Grain.Render] turns the grain, or one instance, into a [Spec]. Once that is deployed, add its
//     outputs to [Scope.Grains].
//  4. [Blueprint.RenderOutputs] gives the blueprint's results.
//
// [Grain.RenderPartial] renders as much as is known before anything is deployed.
//
// Templates are rendered one scalar at a time, after the YAML is parsed, and what they produce is never
// parsed again. A [Value] is JSON, and is sensitive if its template read something sensitive.
//
// # Compatibility
//
// The names below are exported only for torq's own server and command line, and may change in any release. So may
// the package blueprint/suggest. Every other exported name stays compatible.
//
//   - Rendering again without the blueprint: [Rerender], [RenderProvisioners], [Provisioner], [Provisioning],
//     [PartialProvisioner], [Memo], the Spec fields DeferredTemplates and Provisioning, and the Scope fields
//     Memory, OnParam and Self.
//   - Checks before a launch: [Annotate], [CheckDestroyOption], [Blueprint.CheckOutputParameters],
//     [Blueprint.Parameters], [Controls], [Grain.Controls], [Grain.Locate], [Grain.OutputsRead],
//     [Grain.RenderPartialFromInputs], [NamedSource], [Spec.NamedSources], and the Spec field PartialSources.
//   - Forms, prompts and the catalog: [Input.Format], [Input.Read], [Input.ReadJSON], [Input.Structured],
//     [Blueprint.RawInstructions], [RedactSensitive] and [TrimLineEnd].
package blueprint
