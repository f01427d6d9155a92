package process

import "golang.org/x/sys/unix"

func processTable() []member {
	const zombie = 5
	infos, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	var table []member
	for _, info := range infos {
		if info.Proc.P_stat == zombie {
			continue
		}
		pid := int(info.Proc.P_pid)
		session, _ := unix.Getsid(pid)
		table = append(table, member{
			pid: pid, parent: int(info.Eproc.Ppid), group: int(info.Eproc.Pgid), session: session,
			started: info.Proc.P_starttime.Nano(),
		})
	}
	return table
}

// carriesMark would find descendants that left the session and lost their
// parent, but macOS does not reliably show another process's environment.
func carriesMark(int, string) bool { return false }
