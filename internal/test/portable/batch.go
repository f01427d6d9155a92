package main

import (
	"fmt"
	"os"
	"path/filepath"
)

// forwarder is a batch file that hands its arguments to a program, as those of npm do.
const forwarder = "@echo off\r\n\"%PROGRAM%\" act args %*\r\n"

func runBatchFile(t *trial) {
	t.env = append(t.env, "PROGRAM="+t.self)
	t.write("work & play/run.cmd", forwarder)
	args := []string{"plain", "two words", "", "a&b", "a|b", "a>b", "(^)", "%OS%", "100%", "!OS!", `C:\a b\`, "--x=1,2", "é", `a"&b`}
	t.serve(append([]string{"--dir", "work & play", "--", "./run.cmd"}, args...)...)
	t.run("ask", "go").prints(fmt.Sprintf("%q", args))
	// Go leaves the quotes after a doubled quote, unlike C, so each such argument comes last and has no space.
	t.serve("--", "work & play/run.cmd", `"&echo.injected&"`)
	t.run("ask", "go").prints(`["\"&echo.injected&\""]`)
	t.run("serve", "--port", "0", "--", "work & play/run.cmd", "two\nlines").fails("line break")

	t.write("fail.bat", "@exit /b 7\r\n")
	t.serve("--", `.\fail`)
	t.run("ask", "go").fails("exit status 7")
}

func preferPath(t *trial) {
	t.write("bin/tool.cmd", "@echo installed\r\n")
	t.write("work/tool.cmd", "@echo workspace\r\n")
	t.env = append(t.env, "PATH="+filepath.Join(t.dir, "bin")+";"+os.Getenv("PATH"))
	t.serve("--dir", "work", "--", "tool")
	t.run("ask", "go").prints("installed")

	t.write("tool.cmd", "@echo current folder\r\n")
	t.serve("--", "tool")
	t.run("ask", "go").prints("installed")

	// Wine's cmd ignores this variable, so its effect cannot be tried.
	t.write("bin/shim.cmd", "@echo [%NoDefaultCurrentDirectoryInExePath%]\r\n")
	t.serve("--", "shim")
	t.run("ask", "go").prints("[1]")

	t.write("local.cmd", "@echo current folder\r\n")
	t.run("serve", "--port", "0", "--", "local.cmd").fails("./local.cmd")
}

func refuseUnrunnable(t *trial) {
	t.write("script.py", "print(1)\r\n")
	t.run("serve", "--port", "0", "--", "./script.py").fails("name its interpreter first")
	t.run("serve", "--port", "0", "--", "./missing").fails("there is no .exe, .cmd or .bat file")
}

func runShellLine(t *trial) {
	t.serve("--", "cmd", "/c", `"`+t.self+`" act args "two words"`)
	t.run("ask", "go").prints(`["two words"]`)
}
