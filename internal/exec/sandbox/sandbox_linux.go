package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/landlock-lsm/go-landlock/landlock"
	"golang.org/x/sys/unix"

	"relay/caller/api"
	"relay/internal/exec/process"
	"relay/internal/files"
	"relay/internal/text"
	"relay/internal/wire"
)

const dnsPort = 53

type sandbox struct {
	Config
	grants
	command process.Command
	abi     int
	// signalsOpen is set where neither Landlock nor seccomp can block them.
	signalsOpen bool
}

// New returns what runs command in a sandbox, and what its publisher should know.
func New(config Config, command process.Command) (runner process.Runner, warnings []string, err error) {
	s := &sandbox{Config: config, command: command}
	if s.abi, err = usableABI(); err != nil {
		return nil, nil, err
	}
	if s.grants, err = resolveGrants(config, command); err != nil {
		return nil, nil, err
	}
	if err = s.try(); err != nil && s.abi < signalsABI {
		// A process can have one seccomp listener, and a container's runtime may have taken it.
		s.signalsOpen = true
		err = s.try()
	}
	warnings = s.gaps()
	for _, granted := range slices.Concat(s.read, s.write) {
		if config.InCheckout && Holds(granted, command.Dir) {
			warnings = append(warnings, "the sandbox opens "+granted+", so a run can reach "+command.Dir+" as well as its checkout")
		}
	}
	for _, path := range s.closedArguments(command, config.InCheckout) {
		advice := "--sandbox-read opens it"
		if config.checkGrant(path) != nil {
			advice = "it cannot be opened, as private files would be too"
		}
		warnings = append(warnings, "the command names "+path+", which the sandbox closes to it; "+advice)
	}
	return s, warnings, err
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
	if err := files.EnsureScratch(s.Scratch); err != nil {
		return wire.Storage(err)
	}
	temp, err := os.MkdirTemp(s.Scratch, "tmp-")
	if err != nil {
		return wire.Storage(err)
	}
	defer files.RemoveAll(temp)
	ruleset, err := s.ruleset(existing(job.Reads), existing(append(job.Writes, temp)))
	if err != nil {
		return setUpFailed(err)
	}
	defer ruleset.Close()
	entry := s.command
	entry.Path, entry.Args, entry.ExtraFiles = "/proc/self/exe", slices.Concat([]string{entryName, fmt.Sprint(s.fallbacks()), s.command.Path}, s.command.Args), []*os.File{ruleset}
	if s.fallbacks()&guardSignals != 0 {
		channel, err := superviseSignals(process.RunIDVariable + "=" + job.RunID)
		if err != nil {
			return setUpFailed(err)
		}
		defer channel.Close()
		entry.ExtraFiles = append(entry.ExtraFiles, channel)
	}
	job.Env = append(job.Env, "TMPDIR="+temp, "CLAUDE_CODE_TMPDIR="+temp)
	return entry.Run(ctx, job)
}

func setUpFailed(err error) error {
	return api.ExecutionFailed.Errorf("the sandbox could not be set up: %v", err).WithHint("tell the publisher")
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
		if rules = append(rules, landlock.ConnectTCP(port)); port == dnsPort && s.abi >= udpABI {
			rules = append(rules, landlock.ConnectSendUDP(port), landlock.BindUDP(0))
		}
	}
	fd, _, err := versions[s.abi-tcpABI].BestEffort().NewRulesetFD(rules...)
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
