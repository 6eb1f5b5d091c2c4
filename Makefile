.PHONY: help up down demo test test-shared test-model agentdojo fuzz lint reference bench chaos dist

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-12s %s\n", $$1, $$2 }' Makefile

up: ## Build or pull the images, and start everything; RUNTIMES=3 scales the runtime, BROWSER=1 adds Chromium
	scripts/images guildhall redis jaeger model $(if $(filter 1,$(BROWSER)),browser)
	GUILDHALL_BROWSER=$(filter 1,$(BROWSER)) scripts/compose up --detach --no-build --scale runtime=$(or $(RUNTIMES),1)
	@scripts/compose run --rm --no-deps -T welcome true

down: ## Stop everything; the home and Redis's data stay
	scripts/compose down

demo: ## Send an article from a fake Discord through the running stack
	cargo run --locked --quiet --bin drill -- demo $(ARTICLE)

test: ## Set up what the tests lack, and run them
	scripts/test all

test-shared: ## Run the checks on the outside files in GUILDHALL_SHARED
	scripts/test shared

test-model: ## Run the tests that need real models
	scripts/test model

fuzz: ## Fuzz each parser for FUZZ_SECONDS, by default 60; ONLY=yaml picks by name
	scripts/fuzz $(ONLY)

agentdojo: ## Measure the policy against prompt injection; POLICY=red or POLICY=green for the controls
	scripts/agentdojo $(POLICY)

lint: ## Run every formatter and linter, and check the licences and manifests
	scripts/lint

reference: ## Write the reference pages of the commands and the config from the code
	scripts/reference

bench: ## Measure a release build; ONLY="speed crowds" picks parts
	scripts/bench $(ONLY)

chaos: ## Strike a compose stack with faults; SEED=2, MESSAGES=500, BREAK=fencing or BREAK=deduplication
	scripts/images guildhall redis
	cargo run --locked --quiet --bin drill -- chaos $(or $(SEED),1) $(or $(MESSAGES),10000) $(BREAK)

dist: ## Pack a release archive into dist/
	scripts/dist
