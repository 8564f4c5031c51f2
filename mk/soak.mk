.PHONY: soak soak-cluster fixture

# ARGS takes -seed N and -kills N.
soak: ## Kill the server and its engines at random under load, and check that nothing is lost
	go test -tags soak -v -count=1 -timeout 60m -run Soak ./e2e/faults $(ARGS)

soak-cluster: ## The same with two replicas, of which one, PostgreSQL or MinIO is killed
	@$(call provide,minio,minio-server) && $(call provide,initdb,postgresql) && \
		go test -tags soak,cluster -v -count=1 -timeout 60m -run Soak ./e2e/cluster $(ARGS)

fixture: ## Store a data folder of the newest migration's format, for later releases to open in their tests
	go test -count=1 -run StoredDataFolder ./e2e/faults -remake
