package main

import (
	"bytes"
	"io"
	"os"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"relay/caller"
	"relay/caller/api"
	"relay/internal/params"
	"relay/internal/text"
)

// maxSchemaFileBytes leaves room for indentation. The relay has the limit that counts.
const maxSchemaFileBytes = 1 << 20

func (c *askCommand) checkParams() error {
	for _, pair := range c.Param {
		if !strings.Contains(pair, "=") {
			return api.UsageError.Errorf("-p %q has no value", pair).WithHint("write -p NAME=VALUE; relay list shows the names")
		}
	}
	return nil
}

func (c *askCommand) readSchema() ([]byte, error) {
	if c.Schema == nil {
		return nil, nil
	}
	const hint = `give --schema a file with a JSON Schema, such as {"type":"object"}`
	file, err := os.Open(*c.Schema)
	var saved []byte
	if err == nil {
		defer file.Close()
		saved, err = io.ReadAll(io.LimitReader(file, maxSchemaFileBytes+1))
	}
	schema := jsontext.Value(bytes.TrimSpace(text.DecodeBytes(saved)))
	if err != nil {
		return nil, api.LocalError.Errorf("cannot read the schema: %v", err).WithHint(hint)
	} else if len(saved) > maxSchemaFileBytes {
		return nil, api.LocalError.Errorf("%s is larger than %d bytes", *c.Schema, maxSchemaFileBytes).WithHint("use a smaller schema")
	} else if err := schema.Compact(); err != nil {
		return nil, api.LocalError.Errorf("%s is not JSON: %s", *c.Schema, strings.TrimPrefix(err.Error(), "jsontext: ")).WithHint(hint)
	} else if schema.Kind() == 'n' { // as jq prints for a wrong path; the relay would check nothing
		return nil, api.LocalError.Errorf("%s holds null, which is not a schema", *c.Schema).WithHint(hint)
	}
	return schema, nil
}

// complete gives a request what depends on the card, which has the type of each parameter.
func (c *askCommand) complete(request *caller.Request, asked prompt, card caller.Card) (err error) {
	if request.Input = asked.inputFor(card); len(c.Param) > 0 {
		request.Params, err = params.FromSchema(card.Params).Parse(c.Param)
	}
	return err
}
