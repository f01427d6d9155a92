package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"

	"github.com/landlock-lsm/go-landlock/landlock"
	landlockcalls "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"

	"relay/internal/files"
	"relay/internal/process"
	"relay/internal/text"
	"relay/internal/wire"
)

// The versions of Landlock that can first block each thing.
const (
	signalsABI     = 6
	unixSocketsABI = 9
	udpABI         = 10
)

const dnsPort = 53

type sandbox struct {
	Config
	grants
	command process.Command
}

// New returns what runs command in a sandbox, and what its publisher should know.
func New(config Config, command process.Command) (runner process.Runner, warnings []string, err error) {
	abi, _ := landlockcalls.LandlockGetABIVersion()
	gaps, err := gapsOf(abi)
	if err != nil {
		return nil, nil, err
	}
	s := &sandbox{Config: config, command: command}
	if s.grants, err = resolveGrants(config, command); err != nil {
		return nil, nil, err
	}
	for _, gap := range gaps {
		warnings = append(warnings, "this kernel is too old for the sandbox to block "+gap)
	}
	for _, path := range s.closedArguments(command) {
		warnings = append(warnings, "the command names "+path+", which the sandbox closes to it; --sandbox-read opens it")
	}
	return s, warnings, s.try()
}

func gapsOf(abi int) (gaps []string, err error) {
	if _, known := architectures[runtime.GOARCH]; !known {
		return nil, fmt.Errorf("--sandbox works on amd64 and arm64, and this is %s: leave it out", runtime.GOARCH)
	}
	if abi < signalsABI {
		return nil, fmt.Errorf("--sandbox needs Landlock version %d to block signals and TCP, and this system has %d: use Linux 6.12 or later with Landlock on, or leave it out", signalsABI, max(abi, 0))
	}
	if abi < unixSocketsABI {
		gaps = append(gaps, "Unix sockets, such as those of Docker, D-Bus and ssh-agent")
	}
	if abi < udpABI {
		gaps = append(gaps, "UDP")
	}
	return gaps, nil
}

// try enters the sandbox and runs nothing, so that a system that forbids it is found out at start.
func (s *sandbox) try() error {
	trial, said := *s, &text.TailBuffer{Limit: 500}
	trial.command.Path = ""
	if err := trial.Run(context.Background(), process.Job{RunID: "trial", Stdout: said, Stderr: said}); err != nil {
		return fmt.Errorf("this system cannot enforce --sandbox (%w, %s): leave it out", err, said)
	}
	return nil
}

// Run implements process.Runner.
func (s *sandbox) Run(ctx context.Context, job process.Job) error {
	temp, err := os.MkdirTemp(s.Scratch, "tmp-")
	if err != nil {
		return wire.Storage(err)
	}
	defer files.RemoveAll(temp)
	ruleset, err := s.ruleset(existing(job.Reads), existing(append(job.Writes, temp)))
	if err != nil {
		return wire.ExecutionFailed.Errorf("the sandbox could not be set up: %v", err).WithHint("tell the publisher")
	}
	defer ruleset.Close()
	entry := s.command
	entry.Path, entry.Args, entry.ExtraFiles = "/proc/self/exe", slices.Concat([]string{entryName, s.command.Path}, s.command.Args), []*os.File{ruleset}
	job.Env = append(job.Env, "TMPDIR="+temp, "CLAUDE_CODE_TMPDIR="+temp)
	return entry.Run(ctx, job)
}

func (s *sandbox) ruleset(reads, writes []string) (*os.File, error) {
	var rules []landlock.Rule
	reads = slices.Concat(s.read, reads)
	for i, path := range slices.Concat(reads, s.write, writes) {
		// An earlier run may have swapped a link in, to lead the next one elsewhere.
		fd, err := unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
		if err != nil {
			continue
		}
		defer func() { _ = unix.Close(fd) }()
		rules = append(rules, ruleFor(fmt.Sprint("/proc/self/fd/", fd), i >= len(reads)))
	}
	for _, port := range s.Connect {
		if rules = append(rules, landlock.ConnectTCP(port)); port == dnsPort {
			rules = append(rules, landlock.ConnectSendUDP(port), landlock.BindUDP(0))
		}
	}
	fd, _, err := landlock.V11.BestEffort().NewRulesetFD(rules...)
	if err != nil || fd < 0 {
		return nil, cmp.Or(err, errors.ErrUnsupported)
	}
	return os.NewFile(uintptr(fd), "ruleset"), nil
}

func ruleFor(path string, writable bool) landlock.Rule {
	info, err := os.Stat(path)
	switch folder := err == nil && info.IsDir(); {
	case folder && writable:
		return landlock.RWDirs(path).WithRefer()
	case folder:
		return landlock.RODirs(path)
	case writable:
		return landlock.RWFiles(path)
	}
	return landlock.ROFiles(path)
}
