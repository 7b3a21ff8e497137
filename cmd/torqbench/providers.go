package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"path/filepath"
	"time"
)

const (
	awsPackage  = "terraform-provider-aws==6.46.0"
	motoPackage = "moto==5.1.22"
)

// awsResources come from six services. None makes the provider sleep, which would hide the time that torq or Terragrunt
// takes.
var awsResources = []struct{ kind, arguments string }{
	{"aws_ssm_parameter", "name = \"" + ownerPlaceholder + "\"\n  type = \"String\"\n  value = \"set\""},
	{"aws_cloudwatch_log_group", "name = \"" + ownerPlaceholder + "\""},
	{"aws_iam_user", "name = \"" + ownerPlaceholder + "\""},
	{"aws_secretsmanager_secret", "name = \"" + ownerPlaceholder + "\"\n  recovery_window_in_days = 0"},
	{"aws_ecr_repository", "name = \"" + ownerPlaceholder + "\""},
	{"aws_sns_topic", "name = \"" + ownerPlaceholder + "\""},
}

var (
	awsChain  = graph{layers: 4, width: 1, aws: true}
	awsLayers = graph{layers: 2, width: 3, aws: true}
)

// withAWS calls use with a bench that runs the AWS provider against moto, a local mock of AWS.
func (b *bench) withAWS(ctx context.Context, use func(*bench) error) error {
	aws := *b
	moto, err := install(motoPackage)
	if err != nil {
		return err
	} else if err := aws.useMirror(awsPackage); err != nil {
		return err
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	url, port := "http://"+free.Addr().String(), fmt.Sprint(free.Addr().(*net.TCPAddr).Port)
	serving, stop := context.WithCancel(ctx)
	defer stop()
	server := b.command(serving, b.dir, filepath.Join(moto, "bin", "python"), "-m", "moto.server", "--host", "127.0.0.1", "--port", port)
	if err := free.Close(); err != nil {
		return err
	} else if err := server.Start(); err != nil {
		return err
	}
	go func() {
		defer stop()
		_ = server.Wait()
	}()
	for {
		if reply, err := http.Get(url + "/moto-api/"); err == nil {
			_ = reply.Body.Close()
			break
		} else if serving.Err() != nil {
			return errors.New("moto did not start")
		}
		time.Sleep(100 * time.Millisecond)
	}
	aws.environ = append(aws.environ, "AWS_ENDPOINT_URL="+url, "AWS_REGION=us-east-1", "AWS_ACCESS_KEY_ID=bench",
		"AWS_SECRET_ACCESS_KEY=opens-nothing",
		// A client that ignores the endpoint still reaches only moto.
		"HTTP_PROXY="+url, "HTTPS_PROXY="+url, "NO_PROXY=127.0.0.1")
	return use(&aws)
}

func (b *bench) awsChain(ctx context.Context) error {
	return b.withAWS(ctx, func(b *bench) error {
		return b.compare(ctx, awsChain, awsChain.asGrains(), launch.as("AWS: launch a chain of 4 grains", 0.3), destroy.as("Tear it down", 0.3))
	})
}

func (b *bench) awsLayers(ctx context.Context) error {
	return b.withAWS(ctx, func(b *bench) error {
		return b.compare(ctx, awsLayers, awsLayers.asGrains(), launch.as("AWS: launch 2 layers of 3 grains", 0.3),
			drift.as("Check them for drift", 0.3), update.as("Update one leaf of the 6", 0.1), destroy.as("Tear them down", 0.3))
	})
}

func (b *bench) awsTree(ctx context.Context) error {
	return b.withAWS(ctx, func(b *bench) error {
		return errors.Join(b.compare(ctx, awsChain, awsChain.asTree(), launch.as("AWS: launch the chain as one grain", 0.3)),
			b.compare(ctx, awsLayers, awsLayers.asTree(), launch.as("AWS: launch the layers as one grain", 0.3)))
	})
}

// awsMemory has a launch of its own, since watching the memory slows it.
func (b *bench) awsMemory(ctx context.Context) error {
	return b.withAWS(ctx, func(b *bench) error {
		return b.rounds(ctx, 1, awsLayers, awsLayers.asGrains(), func(r round) error {
			ours, err := peakOfTree(r.process.Process.Pid, func() error { return errOf(r.runTorq(ctx, launch)) })
			if err != nil {
				return err
			}
			theirs, err := peakOfTree(r.process.Process.Pid, func() error { return errOf(r.peers[0].run(ctx, launch)) })
			heading("AWS: peak memory of all processes, while the layers launch")
			line("torq", "%.0f MB", ours.with)
			line("peer", "%.0f MB", theirs.without)
			line("ratio", "%s", verdict(ours.with/theirs.without, 0.7))
			return err
		})
	})
}

func errOf(_ cost, err error) error { return err }

var (
	chainOfTen  = graph{layers: 10, width: 1}
	threeLayers = graph{layers: 3, width: 4}
)

func (b *bench) chain(ctx context.Context) error {
	return b.compare(ctx, chainOfTen, chainOfTen.asGrains(), launch.as("random: launch a chain of 10 grains", 1), destroy.as("Tear it down", 1))
}

func (b *bench) layers(ctx context.Context) error {
	return b.compare(ctx, threeLayers, threeLayers.asGrains(), launch.as("random: launch 3 layers of 4 grains", 1),
		update.as("Update one leaf of the 12", 0.35))
}

func (b *bench) tree(ctx context.Context) error {
	return errors.Join(b.compare(ctx, chainOfTen, chainOfTen.asTree(), launch.as("random: launch the chain as one grain", 1)),
		b.compare(ctx, threeLayers, threeLayers.asTree(), launch.as("random: launch the layers as one grain", 1)))
}

func (b *bench) growth(ctx context.Context) error {
	heading("Launch a chain of units as one grain: time for each unit")
	var medians []time.Duration
	for _, g := range []graph{chainOfTen, {layers: 100, width: 1}} {
		var each costs
		err := b.rounds(ctx, max(1, b.runs*10/g.size()), g, g.asTree(), func(r round) error {
			took, err := r.runTorq(ctx, launch)
			return each.add(cost{took.wall / time.Duration(g.size()), took.cpu / time.Duration(g.size())}, err)
		})
		if err != nil {
			return err
		}
		line(fmt.Sprint(g.size(), " units"), "%s", each)
		medians = append(medians, each.wall.median())
	}
	line("ratio", "wall %s", verdict(ratio(medians[1], medians[0]), 1.2))
	return nil
}
