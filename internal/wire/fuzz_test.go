package wire

import (
	"bytes"
	"strings"
	"testing"

	"relay/caller/api"
)

func FuzzParseLink(f *testing.F) {
	for _, seed := range []string{"http://a", " https://[::1]:8/p%2Fq/#key=a+b&pin=" + strings.Repeat("aB", 32), "http://u:p@a/?q#key", "#"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		link, err := ParseLink(text)
		if err != nil || link.Key == "" {
			return
		}
		again, err := ParseLink(link.String())
		if err != nil || again.Key != link.Key || again.Pin != link.Pin || again.URL.Host != link.URL.Host || strings.Contains(link.URL.String(), "#") {
			t.Errorf("%q became %+v, then %+v, %v", text, link, again, err)
		}
	})
}

func FuzzDecodeRequest(f *testing.F) {
	for _, seed := range []string{`{"input":"é"}`, `{"input":[1],"new_conversation":true}`, `{"input_base64":"/w==","conversation_id":"c"}`, `{"input_base64":7}`, `[`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		request, err := DecodeRequest(body)
		if err != nil {
			if failure := AsError(err, api.LocalError); failure.Status != 400 || failure.Message == "" {
				t.Errorf("%q is refused with %+v", body, failure)
			}
		} else if again, err := DecodeRequest(request.Encode()); err != nil || !bytes.Equal(again.Input, request.Input) || again.ConversationID != request.ConversationID {
			t.Errorf("%q became %+v, then %+v, %v", body, request, again, err)
		}
	})
}
