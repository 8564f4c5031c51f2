package server

import (
	"encoding/json"
	"net/http"
	"strings"

	"github.com/tiltyard/tiltyard/internal/fault"
)

// uploadPairs keeps the request's body for rewardTrain. A file of pairs is too large for GraphQL.
func (s *Server) uploadPairs(w http.ResponseWriter, r *http.Request) error {
	if strings.HasPrefix(r.Header.Get("Content-Type"), "multipart/") {
		return fault.New(fault.InvalidInput, "The body is a form.").WithHint("Send the file itself, as curl's --data-binary does.")
	}
	file, err := s.services.Training.Upload(r.Context(), r.Body)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(http.StatusCreated)
	return json.NewEncoder(w).Encode(file)
}
