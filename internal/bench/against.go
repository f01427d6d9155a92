package main

import (
	"context"
	"os"
	"strings"
)

// against compares the plain call with that of another build.
func against(ctx context.Context, b *bench) error {
	baseline := &bench{dir: b.dir, binary: os.Getenv("RELAY_BENCH_BASELINE")}
	if baseline.binary == "" {
		report("skipped", "set RELAY_BENCH_BASELINE to another relay binary")
		return nil
	}
	var invokes, asks [2]call
	for i, build := range []*bench{baseline, b} {
		r, err := build.serve(ctx, "--", "cat")
		if err != nil {
			return err
		}
		defer r.stop()
		invokes[i], asks[i] = r.invoke, r.askProcess
	}
	if err := compare(ctx, 2000, [2]string{"invoke, baseline", "invoke, this build"}, invokes); err != nil {
		return err
	}
	return compare(ctx, 500, [2]string{"ask, baseline", "ask, this build"}, asks)
}

func (r *relay) askProcess(ctx context.Context, input string) (string, error) {
	output, err := r.ask(ctx, input).Output()
	return strings.TrimSuffix(string(output), "\n"), err
}
