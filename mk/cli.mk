.PHONY: generate-client generate-docs
generate-client:
	cd internal/client && go tool genqlient

generate-docs:
	go test ./cmd/tiltyard -run TestTheConfigurationPageIsCurrent -update
