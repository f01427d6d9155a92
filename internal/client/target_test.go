package client

import "testing"

func TestALoginKeepsTheAddressThatWorksFromMorePlaces(t *testing.T) {
	t.Parallel()
	for login, moves := range map[Login]bool{
		{URL: "https://10.0.0.1:8787"}:            true,
		{URL: "https://10.0.0.1:8787", Hub: true}: false,
		{URL: "https://203.0.113.1:8787"}:         false,
	} {
		if login.wouldMoveTo("192.168.1.20:8787") != moves {
			t.Errorf("%+v: want %v", login, moves)
		}
	}
}
