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
// # For torq's server and command line
//
// Most programs need nothing more. [Memo], [Rerender] and [RenderProvisioners] keep an environment's values
// steady from launch to teardown. [Grain.RenderPartialFromInputs], [Grain.Locate] and [Annotate] serve checks that
// compare a blueprint with its modules.
package blueprint
