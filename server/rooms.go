package server

import (
	"cmp"
	"errors"
	"net/http"

	"relay/caller/api"
	"relay/internal/engine"
	"relay/internal/room"
	"relay/internal/wire"
)

func (s *Server) engines() map[string]*engine.Engine {
	engines := map[string]*engine.Engine{}
	for _, c := range s.registry.All() {
		engines[c.Name] = c.Engine
	}
	return engines
}

func (s *Server) openRooms() (err error) {
	s.rooms, err = room.Open(room.Config{
		Store: s.store, Engines: s.engines, Secrets: s.config.secrets(), Log: s.config.Log, Revoke: s.revokeRole, ActiveKeys: s.activeKeys,
		Invite: func(name, role string) (string, error) {
			if err := s.revokeRole(name, role); err != nil {
				return "", err
			}
			key, err := s.issue(wire.Grant{Name: room.KeyName(name, role), Room: name, Role: role})
			return key.Link, err
		},
	})
	if err == nil {
		s.rooms.KickKeyless() // a key may have ended while no rooms were hosted
	}
	return err
}

func (s *Server) activeKeys() map[string]bool {
	active := map[string]bool{}
	for _, key := range s.keys.List() {
		active[key.Name] = key.Status == "active"
	}
	return active
}

func (s *Server) revokeRole(name, role string) error {
	if _, err := s.keys.Revoke(room.KeyName(name, role)); !errors.Is(err, api.NotFound) {
		return err
	}
	return nil
}

func (s *Server) actInRoom(w http.ResponseWriter, r *http.Request, v visit) error {
	release, err := s.traffic.places.take(v.caller, placeKind{what: "room commands"}, maxOpenCalls)
	if err != nil {
		return err
	}
	defer release()
	held := s.traffic.bodies.leaseTo(v.caller)
	defer held.release()
	var request room.Request
	// A slow body must not carry a kicked role's words in.
	if err := cmp.Or(readRoomRequest(r, held, &request), v.caller.Revoked()); err != nil {
		return err
	}
	result, err := s.rooms.Act(r.Context(), v.caller.Principal.Room, v.caller.Principal.Role, r.PathValue("action"), request)
	if err = cmp.Or(v.caller.Revoked(), err); err == nil {
		writeJSON(w, http.StatusOK, result)
	}
	return err
}

// readRoomRequest leaves the lease covering the request, which a waiting command keeps.
func readRoomRequest(r *http.Request, held *lease, into *room.Request) error {
	body, err := readBody(r.Context(), r.Body, r.ContentLength, room.MaxRequestBytes, held)
	if err != nil {
		return err
	}
	values, err := decodeObject(body, into)
	if err != nil {
		return err
	}
	const stringHeader = 16
	return held.grow(r.Context(), len(body)+values*stringHeader)
}

func (s *Server) manageRooms(r *http.Request) (any, error) {
	if s.rooms == nil {
		return nil, api.NotFound.Errorf("this relay hosts no rooms").WithHint("restart relay serve with --rooms")
	}
	var request room.Request
	if err := readObject(r, room.MaxRequestBytes, &request); err != nil {
		return nil, err
	}
	result, changed, err := s.rooms.Manage(r.Context(), r.PathValue("action"), request)
	if changed && err == nil {
		s.audit.Owner("room_"+r.PathValue("action"), request.Room)
	}
	return result, err
}
