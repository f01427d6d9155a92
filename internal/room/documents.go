package room

import (
	"fmt"
	"slices"

	"github.com/aymanbagabas/go-udiff"

	"relay/caller/api"
)

const maxNotes = 256

type contract struct {
	Content   string `json:"content"`
	Version   int    `json:"version"`
	UpdatedBy string `json:"updated_by,omitzero"`
}

func (r *room) contract() (current contract, err error) {
	versions := locked(r, func() []int { return r.contracts })
	if len(versions) == 0 {
		return current, nil
	}
	e, err := r.load(versions[len(versions)-1])
	return contract{e.Content, e.Version, e.From}, err
}

func showContract(c *call) (any, error) { return c.contract() }

func setContract(c *call) (any, error) {
	old, err := c.contract()
	if err != nil {
		return nil, err
	}
	e := says(typeContract, c.me.role, Everyone, "")
	e.Content, e.Version, e.Reopens = c.Text, old.Version+1, c.Text != old.Content
	if old.Version == c.IfVersion {
		e.Body = udiff.Unified(fmt.Sprint("version ", old.Version), fmt.Sprint("version ", e.Version), old.Content, e.Content)
	}
	id, err := c.commit(func() ([]event, error) {
		if now := len(c.contracts); now != c.IfVersion || now != old.Version {
			return nil, api.ContractConflict.Errorf("the contract is at version %d, not %d", now, c.IfVersion)
		}
		return []event{e}, nil
	})
	return struct {
		receipt
		Version int `json:"version"`
	}{receipt{c.outcome(), id}, e.Version}, err
}

func addNote(c *call) (any, error) {
	if err := needText("the note", c.Text); err != nil {
		return nil, err
	} else if len(c.Text) > maxDetailBytes {
		return nil, tooLong("the note", maxDetailBytes)
	}
	e := says(typeNote, c.me.role, Everyone, c.Text)
	e.Refs = c.Refs
	return c.receipt(c.commit(func() ([]event, error) {
		if len(c.notes) >= maxNotes {
			return nil, api.RequestTooLarge.Errorf("there are %d open notes, which is the limit", maxNotes).WithHint("resolve some with relay room note resolve ID")
		}
		return []event{e}, nil
	}))
}

func (r *room) openNotes() ([]Message, error) {
	return r.loadAll(locked(r, func() []int { return slices.Clone(r.notes) }))
}

func listNotes(c *call) (any, error) {
	notes, err := c.openNotes()
	return map[string][]Message{"notes": notes}, err
}

func resolveNote(c *call) (any, error) {
	e := says(typeResolve, c.me.role, Everyone, "")
	e.ReplyTo = c.ID
	_, err := c.commit(func() ([]event, error) {
		if !slices.Contains(c.notes, c.ID) {
			return nil, api.NotFound.Errorf("there is no open note %d", c.ID).WithHint("relay room note list shows them")
		}
		return []event{e}, nil
	})
	return c.receipt(c.ID, err)
}
