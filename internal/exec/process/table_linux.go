package process

import (
	"bytes"
	"os"
	"strconv"
	"strings"
)

func processTable() []member {
	entries, _ := os.ReadDir("/proc")
	var table []member
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat")
		// The fields follow the program's name, which may hold anything.
		fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
		const state, parent, group, session, threads, started = 0, 1, 2, 3, 17, 19
		if len(fields) <= started || fields[state] == "Z" && fields[threads] == "1" {
			continue
		}
		m := member{pid: pid}
		m.parent, _ = strconv.Atoi(fields[parent])
		m.group, _ = strconv.Atoi(fields[group])
		m.session, _ = strconv.Atoi(fields[session])
		m.started, _ = strconv.ParseInt(fields[started], 10, 64)
		table = append(table, m)
	}
	return table
}

// carriesMark finds descendants that left the session and lost their parent.
func carriesMark(pid int, mark string) bool {
	environ, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/environ")
	return bytes.Contains(environ, []byte(mark+"\x00"))
}
