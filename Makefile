PRESET ?= quick
STUDIES ?=
OUT ?= .

export CGO_ENABLED = 0
NPLAB := bin/nplab$(shell go env GOEXE)
LINT := github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0

.PHONY: help build reproduce reports models test lint bench generate clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / { printf "  make %-10s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)
	@echo "  Variables: PRESET=quick|standard|paper  STUDIES='gnp ...'  OUT=folder"

build: ## Build bin/nplab
	go build -buildvcs=auto -o $(NPLAB) ./cmd/nplab

reproduce: build ## Train and test the models, and write the tables and figures
	$(NPLAB) reproduce $(STUDIES) --preset "$(PRESET)" --out "$(OUT)"

reports: build ## Write the tables and figures from the stored records
	$(NPLAB) report --preset "$(PRESET)" --out "$(OUT)"

models: ## Train the shipped models again
	go run ./results/models/train $(MODELS)

test: ## Run all the tests
	go test ./...

lint: ## Run go vet and golangci-lint
	go vet ./...
	go run $(LINT) run ./...
	cd internal/compute/asmgen && go vet ./... && go run $(LINT) run ./...

bench: build ## Time a training step and a prediction of each model
	$(NPLAB) bench

generate: ## Write the assembly kernels again
	go generate ./...

clean: ## Remove the binary and all work in progress
	rm -rf bin runs
