package params

import (
	"slices"
	"strings"
)

// role is what an argument is to the program that reads it.
type role struct {
	kind   kind
	reader string
	// last says that no argument after it is data, so none can slip into its place.
	last bool
}

type kind int

const (
	data kind = iota
	// counted is data that comes before a script or program, so it must be exactly one argument.
	counted
	// code is a script, the name of one, or an option of its interpreter.
	code
	program
)

// syntax is how a program that runs code or other programs reads its arguments.
// Its lists hold options, each of which the next argument belongs to.
type syntax struct {
	// script gives the script, which is otherwise the first operand. After final, only the script's own arguments follow.
	script, final string
	valued        string
	// binds passes one argument of data, and bindsTwo two.
	binds, bindsTwo string
	// permutes says that options may follow operands, and joins that every argument is code.
	permutes, joins bool
	// launches says that the operand after skips others is a program.
	launches bool
	skips    int
}

func syntaxOf(name string) (_ syntax, known bool) {
	switch name {
	case "sh", "bash", "dash", "ash", "zsh", "ksh", "mksh", "rbash", "yash", "csh", "tcsh":
		return syntax{valued: "-o -O +o +O --rcfile --init-file"}, true
	case "fish", "nu", "xonsh", "elvish":
		return syntax{script: "-c --command --commands", valued: "-C --init-command"}, true
	case "python", "pythonw", "pypy", "py", "ipython":
		return syntax{final: "-c -m", valued: "-W -X"}, true
	case "node", "nodejs", "bun", "deno", "tsx", "ts-node":
		return syntax{script: "-e -p --eval --print eval", valued: "-r --require --import --loader"}, true
	case "perl", "ruby", "lua", "luajit", "rscript", "r", "julia", "osascript", "groovy", "elixir", "tclsh", "expect":
		return syntax{script: "-e -E --eval", valued: "-I -r -C"}, true
	case "php":
		return syntax{script: "-r -R -B -E -f", valued: "-d -c"}, true
	case "awk", "gawk", "mawk", "nawk":
		return syntax{script: "-f -e --file --source", binds: "-v -F --assign"}, true
	case "sed", "gsed":
		return syntax{script: "-e -f --expression --file", permutes: true}, true
	case "jq":
		return syntax{script: "-f --from-file", valued: "-L --indent", bindsTwo: "--arg --argjson --slurpfile --rawfile", permutes: true}, true
	case "psql", "mysql", "mariadb":
		return syntax{script: "-c -e -f --command --execute --file", binds: "-v --set --variable", permutes: true}, true
	case "pwsh", "powershell", "cmd", "ssh", "su", "watch", "eval", "parallel", "wsl", "sqlite", "duckdb":
		return syntax{joins: true}, true
	case "env":
		return syntax{launches: true, valued: "-u -C --unset --chdir", script: "-S --split-string"}, true
	case "sudo", "doas":
		return syntax{launches: true, valued: "-u -g -C -D --user --group"}, true
	case "nice", "ionice", "nohup", "setsid", "stdbuf", "time", "xargs", "busybox", "exec", "command", "caffeinate", "npx", "bunx", "uvx":
		return syntax{launches: true, valued: "-n -c -I -P -L -d -o -f --from --with --package"}, true
	case "timeout", "gtimeout", "chroot", "flock", "taskset":
		return syntax{launches: true, skips: 1, valued: "-k -s -w --signal --kill-after", script: "--command"}, true
	case "uv", "poetry", "pipenv", "pipx", "bundle":
		return syntax{launches: true, skips: 1, valued: "--with --python --project --directory"}, true
	}
	return syntax{}, false
}

// programName drops the folder, the version and Windows' extension.
func programName(path string) string {
	name := strings.ToLower(path[strings.LastIndexAny(path, `/\`)+1:])
	return strings.TrimRight(strings.TrimSuffix(name, ".exe"), "0123456789.")
}

// rolesOf knows the usual shells, interpreters and launchers. What other programs do with an argument is their own affair.
func rolesOf(argv []string) []role {
	roles := make([]role, len(argv))
	markProgram(argv, roles)
	// One may also come later, as in docker exec web sh -c SCRIPT. Its option tells it from a mere word.
	for i := 1; i+1 < len(argv); i++ {
		_, known := syntaxOf(programName(argv[i]))
		if known && (isOption(argv[i+1]) && !strings.Contains(argv[i+1], "={") || strings.EqualFold(argv[i+1], "/c")) {
			markProgram(argv[i:], roles[i:])
		} else if programName(argv[0]) == "find" && has("-exec -execdir -ok -okdir", argv[i]) {
			markProgram(argv[i+1:], roles[i+1:])
		}
	}
	return roles
}

func isOption(arg string) bool { return len(arg) > 1 && (arg[0] == '-' || arg == "+o" || arg == "+O") }

// has also finds the last of several short options, as in -euo.
func has(options, arg string) bool {
	list := strings.Fields(options)
	isCluster := isOption(arg) && strings.Trim(strings.ToLower(arg[1:]), "abcdefghijklmnopqrstuvwxyz0") == ""
	return slices.Contains(list, arg) || isCluster && len(arg) <= len("-abcde") && slices.Contains(list, "-"+arg[len(arg)-1:])
}

func markProgram(argv []string, roles []role) {
	if len(argv) == 0 {
		return
	}
	roles[0].kind = program
	name := programName(argv[0])
	s, known := syntaxOf(name)
	switch {
	case strings.HasSuffix(name, ".bat") || strings.HasSuffix(name, ".cmd"): // its %1 is pasted into its text
		name, s = "cmd.exe", syntax{joins: true}
	case name == "pwsh" || name == "powershell": // only the arguments of a -File are data
		at := slices.IndexFunc(argv, func(arg string) bool {
			return strings.EqualFold(arg, "-File") || strings.HasPrefix(strings.ToLower(arg), "-c")
		})
		if at >= 0 && strings.EqualFold(argv[at], "-File") {
			argv = argv[:min(at+2, len(argv))]
		}
	case !known:
		return
	}
	s.mark(name, argv, roles)
	for i, arg := range argv {
		// It opens each operand in a way that runs "COMMAND|".
		if name == "perl" && roles[i].kind == code && makesPerlLoop(arg) {
			syntax{joins: true}.mark("perl "+arg, argv, roles)
		}
	}
}

// makesPerlLoop reports whether arg has -n or -p, or an option that implies them.
func makesPerlLoop(arg string) bool {
	return isOption(arg) && strings.IndexAny(strings.TrimLeft(arg[1:], "0123456789glsStTUwWX"), "npaF") == 0
}

func (s syntax) mark(name string, argv []string, roles []role) {
	i := 1
	take := func(k kind, count int) {
		for end := min(i+count, len(argv)); i < end; i++ {
			if k > roles[i].kind {
				roles[i] = role{k, name, s.joins && len(argv) == len(roles)}
			}
		}
	}
	givesScript := func(arg string) bool { return has(s.script, arg) || has(s.final, arg) }
	for hasScript := false; i < len(argv); {
		switch arg := argv[i]; {
		case s.joins, s.launches && (has(s.script, arg) || name == "flock" && arg == "-c"):
			take(code, len(argv))
		case has(s.final, arg):
			take(code, 2)
			return
		case has(s.script, arg):
			take(code, 2)
			hasScript = true
		case has(s.valued, arg):
			take(code, 2)
		case has(s.binds, arg):
			take(counted, 2)
		case has(s.bindsTwo, arg):
			take(counted, 3)
		case arg == "--" && hasScript:
			return
		case isOption(arg), arg == "run" && (name == "deno" || name == "bun"):
			take(code, 1)
		case s.launches && s.skips > 0:
			take(counted, 1)
			s.skips--
		case s.launches && isAssignment(arg):
			i++
		case s.launches:
			markProgram(argv[i:], roles[i:])
			return
		case hasScript && s.permutes:
			i++
		case hasScript:
			return
		case strings.HasPrefix(argv[i-1], "--") && !strings.ContainsAny(arg, "./") && slices.ContainsFunc(argv[i:], givesScript):
			take(code, 1) // the value of an option that is not listed here
		default:
			if take(code, 1); !s.permutes {
				return
			}
			hasScript = true
		}
	}
}

func isAssignment(arg string) bool {
	name, _, found := strings.Cut(arg, "=")
	return found && !strings.Contains(name, "{")
}
