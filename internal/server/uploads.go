package server

import "net/http"

// receivePart stores the request's body as a part of an upload.
func (s *Server) receivePart(w http.ResponseWriter, r *http.Request) error {
	if err := s.services.Uploads.Receive(r.Context(), r.PathValue("id"), r.PathValue("sha256"), r.Body); err != nil {
		return err
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}
