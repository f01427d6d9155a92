package protocols_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2aclient/agentcard"

	"relay/internal/test/testkit"
)

const chartConfig = `[capabilities.chart]
command = ["echo", "region={region}", "weeks={weeks}"]
[capabilities.chart.params]
region = { type = "string", enum = ["eu", "us"], description = "Sales region" }
weeks = { type = "integer", minimum = 1, default = 4 }
`

func TestAnA2ADataPartIsTheParameters(t *testing.T) {
	t.Parallel()
	config := filepath.Join(t.TempDir(), "relay.toml")
	if err := os.WriteFile(config, []byte(chartConfig), 0o600); err != nil {
		t.Fatal(err)
	}
	relay := testkit.Serve(t, "--config", config)
	contains(t, must(agentcard.DefaultResolver.Resolve(t.Context(), relay.URL)).Skills[0].Description, "data part", "Sales region")
	client := a2aClient(t, relay.URL, testkit.Key)
	for _, contextID := range []string{"", ownContext} {
		first := send(t, client, message(contextID, a2a.NewDataPart(map[string]any{"region": "eu"})))
		contains(t, first.Artifacts, "region=eu weeks=4")
		contains(t, send(t, client, message(first.ContextID, a2a.NewDataPart(map[string]any{"weeks": 2}))).Artifacts, "region=eu weeks=2")
	}
	contains(t, post(t, relay.URL+"/a2a", send03(`"parts":[{"kind":"data","data":{"region":"us"}}]`)), "region=us weeks=4")
	for _, part := range []string{`{"kind":"data","data":{"region":"mars"}}`, `{"kind":"text","text":"eu"}`} {
		for _, context := range []string{"", `"contextId":"another-` + ownContext + `",`} {
			contains(t, post(t, relay.URL+"/a2a", send03(context+`"parts":[`+part+`]`)), "-32602", "INVALID_PARAMS", `"param":"region"`, "data part")
		}
	}
}
