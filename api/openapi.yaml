openapi: 3.0.3
info:
  title: torq
  version: "1"
  description: >
    Launch, follow and end environments. Every route needs a bearer token, and every error is an
    RFC 9457 problem. Replies may gain fields and statuses, so ignore those that you do not know.
  license: {name: Apache-2.0}
servers:
  - url: /api/v1
security:
  - token: []

paths:
  /server:
    get:
      operationId: getServer
      summary: Say what the server is and what it has in hand
      responses:
        "200": {$ref: "#/components/responses/Server"}
        default: {$ref: "#/components/responses/Problem"}
  /server/stop:
    post:
      operationId: stopServer
      summary: Have the server exit once its runs have finished
      requestBody:
        content:
          application/json:
            schema: {$ref: "#/components/schemas/StopRequest"}
      responses:
        "202": {$ref: "#/components/responses/Server"}
        default: {$ref: "#/components/responses/Problem"}

  /spaces/{space}/snapshots/{digest}:
    parameters:
      - $ref: "#/components/parameters/SpaceName"
      - {name: digest, in: path, required: true, description: The SHA-256 of the tar before compression., schema: {type: string}}
    head:
      operationId: findSnapshot
      summary: Ask whether a snapshot needs uploading
      responses:
        "204": {description: It is stored.}
        "404": {description: It is not.}
    put:
      operationId: putSnapshot
      summary: Upload a working tree
      requestBody:
        required: true
        content:
          application/octet-stream:
            schema: {type: string, format: binary}
      responses:
        "204": {description: It is stored.}
        default: {$ref: "#/components/responses/Problem"}

  /spaces/{space}/environments:
    parameters:
      - $ref: "#/components/parameters/SpaceName"
    get:
      operationId: listEnvironments
      summary: List environments, newest first
      parameters:
        - {name: all, in: query, description: Include those that have ended., schema: {type: boolean}}
        - {name: cursor, in: query, description: An earlier page's `next`., schema: {type: string}}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 500, default: 100}}
      responses:
        "200":
          description: A page.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/EnvironmentPage"}
        default: {$ref: "#/components/responses/Problem"}
    post:
      operationId: startEnvironment
      summary: Launch an environment
      description: Nothing is created if the blueprint or an input is wrong.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/LaunchRequest"}
      responses:
        "202": {$ref: "#/components/responses/Environment"}
        default: {$ref: "#/components/responses/Problem"}

  /spaces/{space}/environments/{id}:
    parameters: &environment
      - $ref: "#/components/parameters/SpaceName"
      - $ref: "#/components/parameters/EnvironmentRef"
    get:
      operationId: getEnvironment
      summary: Get an environment, or wait for it to change
      parameters:
        - {name: after, in: query, description: Wait until `sequence` has passed this., schema: {type: integer, format: int64}}
        - $ref: "#/components/parameters/WaitSeconds"
      responses:
        "200": {$ref: "#/components/responses/Environment"}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: deleteEnvironment
      summary: Tear an environment down
      responses: &accepted
        "202": {$ref: "#/components/responses/Environment"}
        default: {$ref: "#/components/responses/Problem"}
  /spaces/{space}/environments/{id}/end:
    parameters: *environment
    post:
      operationId: endEnvironment
      summary: End an environment, with options
      requestBody:
        content:
          application/json:
            schema: {$ref: "#/components/schemas/EndRequest"}
      responses: *accepted
  /spaces/{space}/environments/{id}/cancel:
    parameters: *environment
    post:
      operationId: cancelEnvironment
      summary: Interrupt an environment's runs, and start no more
      responses: *accepted
  /spaces/{space}/environments/{id}/retry:
    parameters: *environment
    post:
      operationId: retryEnvironment
      summary: Resume a launch or a teardown from what failed
      requestBody:
        content:
          application/json:
            schema: {$ref: "#/components/schemas/RetryRequest"}
      responses: *accepted
  /spaces/{space}/environments/{id}/extend:
    parameters: *environment
    post:
      operationId: extendEnvironment
      summary: Move the expiry later
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/ExtendRequest"}
      responses:
        "200": {$ref: "#/components/responses/Environment"}
        default: {$ref: "#/components/responses/Problem"}
  /spaces/{space}/environments/{id}/outputs:
    parameters: *environment
    get:
      operationId: getOutputs
      summary: Get the blueprint's outputs
      parameters:
        - {name: reveal, in: query, description: Show sensitive values. The history records it., schema: {type: boolean}}
      responses:
        "200":
          description: The outputs, by name.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Values"}
        default: {$ref: "#/components/responses/Problem"}
  /spaces/{space}/environments/{id}/logs:
    parameters: *environment
    get:
      operationId: getLog
      summary: Read the log, or wait for more of it
      parameters:
        - {name: grain, in: query, description: Only this grain's entries., schema: {type: string}}
        - {name: after, in: query, description: An earlier reply's `next`., schema: {type: integer, format: int64}}
        - $ref: "#/components/parameters/WaitSeconds"
      responses:
        "200":
          description: The next entries. A reply with none has reached the end so far.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Log"}
        default: {$ref: "#/components/responses/Problem"}
  /spaces/{space}/environments/{id}/history:
    parameters: *environment
    get:
      operationId: getHistory
      summary: List what has happened, oldest first
      responses:
        "200":
          description: The history.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/History"}
        default: {$ref: "#/components/responses/Problem"}

  /spaces/{space}/environments/{id}/grains/{grain}/plan:
    parameters: &grain
      - $ref: "#/components/parameters/SpaceName"
      - $ref: "#/components/parameters/EnvironmentRef"
      - $ref: "#/components/parameters/GrainName"
    get:
      operationId: getPlan
      summary: Get a grain's newest plan
      responses:
        "200":
          description: The plan, with secrets masked.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Plan"}
        default: {$ref: "#/components/responses/Problem"}
  /spaces/{space}/environments/{id}/grains/{grain}/approve:
    parameters: *grain
    post:
      operationId: approvePlan
      summary: Have the waiting plan applied
      description: An approval with another digest than the waiting plan's is refused with 409.
      requestBody: &verdict
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Verdict"}
      responses: *accepted
  /spaces/{space}/environments/{id}/grains/{grain}/reject:
    parameters: *grain
    post:
      operationId: rejectPlan
      summary: Discard the waiting plan, and fail the grain
      requestBody: *verdict
      responses: *accepted
  /spaces/{space}/environments/{id}/grains/{grain}/state:
    parameters: *grain
    get:
      operationId: getState
      summary: Get the last state that torq has of a grain
      description: A state holds secrets in clear, so the history records who read it.
      responses:
        "200":
          description: Terraform's state file.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Value"}
        default: {$ref: "#/components/responses/Problem"}

components:
  securitySchemes:
    token: {type: http, scheme: bearer}

  parameters:
    SpaceName: {name: space, in: path, required: true, schema: {type: string}}
    EnvironmentRef: {name: id, in: path, required: true, description: An id or a name., schema: {type: string}}
    GrainName: {name: grain, in: path, required: true, schema: {type: string}}
    WaitSeconds: {name: wait, in: query, description: How many seconds to wait for news., schema: {type: integer, minimum: 0, maximum: 60}}

  responses:
    Server:
      x-go-name: ServerReply
      description: The server.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Server"}
    Environment:
      x-go-name: EnvironmentReply
      description: The environment.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Environment"}
    Problem:
      x-go-name: ProblemReply
      description: >
        400 for a bad request, blueprint or input; 401 with no valid token; 404; 409 where the request
        does not fit the environment's state; 413 past a limit.
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}

  schemas:
    Value:
      description: is any JSON value, with its digits kept.
      x-go-type: json.RawMessage
    Values:
      description: are values by name. A sensitive one reads "***".
      type: object
      additionalProperties: {$ref: "#/components/schemas/Value"}
    Shell:
      description: holds environment variables for all of an environment's runs. Sent again, it replaces them.
      type: object
      additionalProperties: {type: string}

    Problem:
      description: is an error, after RFC 9457.
      type: object
      required: [type, title, status, detail]
      properties:
        type: {type: string}
        title: {type: string}
        status: {type: integer}
        detail: {type: string, description: names the cause and the mend.}

    Server:
      description: is a running server.
      type: object
      required: [version, pid, local, stopping, started_at, runs, environments, overdue]
      properties:
        version: {type: string}
        pid: {type: integer}
        local: {type: boolean, description: is true for a server that the CLI started on demand.}
        stopping: {type: boolean}
        started_at: {type: string, format: date-time}
        runs: {type: integer, description: counts the runs that are queued or under way.}
        environments:
          description: lists all that have not ended.
          type: array
          items: {$ref: "#/components/schemas/LiveEnvironment"}
        overdue:
          description: lists those that had expired, and not ended, when the server started.
          type: array
          items: {$ref: "#/components/schemas/LiveEnvironment"}
    LiveEnvironment:
      description: is an environment that has not ended.
      type: object
      required: [id, name, status, expires_at]
      properties:
        id: {type: string}
        name: {type: string}
        status: {$ref: "#/components/schemas/EnvironmentStatus"}
        expires_at: {type: string, format: date-time, nullable: true, x-go-type: "*time.Time"}
    StopRequest:
      description: says when to stop.
      type: object
      properties:
        if_idle: {type: boolean, description: makes it a 409 to have a run in flight.}

    LaunchRequest:
      description: asks for an environment.
      type: object
      required: [blueprint]
      properties:
        blueprint: {type: string, description: is the blueprint's name.}
        file: {$ref: "#/components/schemas/BlueprintFile"}
        stores:
          description: maps a store's name to the digest of an uploaded snapshot.
          type: object
          additionalProperties: {type: string}
        name: {type: string}
        inputs: {$ref: "#/components/schemas/Values"}
        duration: {type: string, description: "is written as 90s, 2h, 1d12h, 1w, in ISO 8601, or as a number of minutes."}
        no_expiry: {type: boolean}
        agent: {type: string, description: "runs every grain, whatever the blueprint names."}
        shell: {$ref: "#/components/schemas/Shell"}
    BlueprintFile:
      description: is a blueprint that is sent with the launch.
      type: object
      x-go-type-skip-optional-pointer: false
      required: [path, content, snapshot]
      properties:
        path: {type: string, description: is what messages call the file.}
        content: {type: string, format: byte}
        snapshot: {type: string, description: is the digest of the blueprint's own repository.}
    EndRequest:
      description: says how to end. With neither flag, the resources are destroyed.
      type: object
      properties:
        force: {type: boolean, description: "interrupts what runs, and gives up on the resources."}
        release: {type: boolean, description: keeps the resources.}
        shell: {$ref: "#/components/schemas/Shell"}
    RetryRequest:
      description: says what to retry. With no grain, that is all that failed.
      type: object
      properties:
        grain: {type: string}
        agent_is_dead: {type: boolean, description: stops the wait for a lost grain's agent.}
        shell: {$ref: "#/components/schemas/Shell"}
    ExtendRequest:
      description: adds to an environment's time.
      type: object
      required: [duration]
      properties:
        duration: {type: string}
    Verdict:
      description: is about the plan that waits at a gate.
      type: object
      properties:
        digest: {type: string, description: "names the plan. Left out, it is whichever waits, unless that replaced a stale one."}
        shell: {$ref: "#/components/schemas/Shell"}

    EnvironmentStatus:
      description: is the state of an environment.
      type: string
      enum: [launching, awaiting_approval, active, updating, failed, ending, end_failed, ended]
      x-enum-varnames: [Launching, AwaitingApproval, Active, Updating, Failed, Ending, EndFailed, Ended]
    GrainStatus:
      description: is the state of a grain.
      type: string
      enum: [pending, queued, running, awaiting_approval, deployed, skipped, failed, lost, destroying, destroyed]
      x-enum-varnames:
        [GrainPending, GrainQueued, GrainRunning, GrainAwaitingApproval, GrainDeployed, GrainSkipped, GrainFailed,
         GrainLost, GrainDestroying, GrainDestroyed]
    Environment:
      description: is a launched blueprint.
      type: object
      required: [id, name, space, blueprint, owner, status, reason, revision, sequence, created_at, expires_at, inputs, outputs, grains]
      properties:
        id: {type: string, x-order: 1}
        name: {type: string, x-order: 2}
        space: {type: string, x-order: 3}
        blueprint: {type: string, x-order: 4}
        owner: {type: string, x-order: 5}
        status: {allOf: [$ref: "#/components/schemas/EnvironmentStatus"], x-order: 6}
        reason: {type: string, x-order: 7}
        revision: {type: integer, x-order: 8}
        sequence: {type: integer, format: int64, description: grows with every change., x-order: 9}
        created_at: {type: string, format: date-time, x-order: 10}
        expires_at: {type: string, format: date-time, nullable: true, x-go-type: "*time.Time", description: is null for never., x-order: 11}
        ended_at: {type: string, format: date-time, x-order: 12}
        shell_variables:
          description: names the variables that its runs take from the launching shell.
          type: array
          items: {type: string}
          x-order: 13
        labels: {type: object, additionalProperties: {type: string}, x-order: 14}
        warnings: {type: array, items: {type: string}, description: are what its launch found., x-order: 15}
        instructions: {type: string, description: "are Markdown, and there once it has been active.", x-order: 16}
        inputs: {allOf: [$ref: "#/components/schemas/Values"], x-order: 17}
        outputs: {allOf: [$ref: "#/components/schemas/Values"], x-order: 18}
        grains:
          description: has the grains of matrices and nested blueprints too, as web[a] and infra/db.
          type: object
          additionalProperties: {$ref: "#/components/schemas/Grain"}
          x-order: 19
    Grain:
      description: is one of an environment's grains.
      type: object
      required: [kind, status, reason, position, agent, depends_on, tf_version, outputs]
      properties:
        kind: {type: string, x-order: 1}
        status: {allOf: [$ref: "#/components/schemas/GrainStatus"], x-order: 2}
        reason: {type: string, description: "says why it waits, or what failed.", x-order: 3}
        step: {type: string, description: is what its run is doing., x-order: 4}
        position: {type: integer, description: "is its place in the blueprint, from 0.", x-order: 5}
        agent: {type: string, x-order: 6}
        depends_on: {type: array, items: {type: string}, x-order: 7}
        tf_version: {type: string, x-order: 8}
        tg_version: {type: string, x-order: 9}
        plan_digest: {type: string, description: "names the plan, or the approval, that waits at its gate.", x-order: 10}
        state: {type: string, description: says where its state lives., x-order: 11}
        resources: {type: array, items: {type: string}, description: lists what its state holds., x-order: 12}
        warnings: {type: array, items: {type: string}, x-order: 13}
        outputs: {allOf: [$ref: "#/components/schemas/Values"], x-order: 14}
    EnvironmentPage:
      description: is a part of a list.
      type: object
      required: [items, next]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Environment"}}
        next: {type: string, description: "is the next page's cursor, and empty on the last."}

    Plan:
      description: is a saved plan.
      type: object
      required: [digest, waiting, replaces_stale, changes, text, json]
      properties:
        digest: {type: string}
        waiting: {type: boolean, description: is true at a gate.}
        replaces_stale: {type: boolean, description: is true if an approved plan went stale before this one.}
        before_start:
          type: boolean
          description: is true where the question is whether the grain may start. There are no changes then, and the text says what it would be given.
        changes: {type: array, items: {$ref: "#/components/schemas/Change"}, description: has the most harmful first.}
        text: {type: string, description: is Terraform's own account.}
        json: {$ref: "#/components/schemas/Value"}
    Change:
      description: is one line of a plan's summary.
      type: object
      required: [action, address]
      properties:
        action: {type: string, description: "is destroy, replace, forget, import, update, create, move or output."}
        address: {type: string}

    Log:
      description: is a part of an environment's log.
      type: object
      required: [entries, next, busy]
      properties:
        entries: {type: array, items: {$ref: "#/components/schemas/LogEntry"}}
        next: {type: integer, format: int64}
        busy: {type: boolean, description: is true while work is under way that may add more.}
    LogEntry:
      description: is a piece of what a run wrote.
      type: object
      required: [at, grain, stream, text]
      properties:
        at: {type: string, format: date-time}
        grain: {type: string}
        stream: {type: string, description: "is stdout, stderr, or note for torq's own words."}
        text: {type: string}
    History:
      description: is what has happened to an environment.
      type: object
      required: [items]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Event"}}
    Event:
      description: is an entry of a history.
      type: object
      required: [at, actor, kind, grain, message]
      properties:
        at: {type: string, format: date-time}
        actor: {type: string, description: is empty for what torq did by itself.}
        kind: {type: string, description: "is a new status, or what the actor did."}
        grain: {type: string}
        message: {type: string}
