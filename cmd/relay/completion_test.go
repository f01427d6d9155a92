package main_test

import (
	"testing"

	"relay/internal/test/testkit"
)

func TestCompletion(t *testing.T) {
	t.Parallel()
	wantContains(t, run(t, "completion", "bash").Stdout, "-C relay relay")
	for line, want := range map[string]string{
		"relay disc":              "discover\n",
		"relay ask --new-c":       "--new-conversation\n",
		"relay room contr":        "contract\n",
		"relay serve --agent cl":  "claude\n",
		"relay serve --agent=cod": "codex\n",
		"relay completion ":       "bash\nzsh\nfish\n",
		"relay serve --dir ":      "",
		"relay serve -- grep --l": "",
	} {
		wantOutput(t, testkit.Run(t, withEnv(testkit.Command(t), "COMP_LINE="+line)), want)
	}
	wantOutput(t, testkit.Run(t, withEnv(testkit.Command(t), "COMP_LINE=relay disc --json", "COMP_POINT=10")), "discover\n")
}
