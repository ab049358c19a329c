PREFIX ?= /usr/local
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)

export CGO_ENABLED = 0
GO_BUILD = go build -trimpath -ldflags '-s -w -X cx/lib/cli.Version=$(VERSION)'

.PHONY: build install uninstall test lint demo bench stress fuzz dist clean

build:
	$(GO_BUILD) -o build/bin/ ./cmd/...

install: build
	packaging/stage build/bin '$(DESTDIR)$(PREFIX)'

uninstall:
	packaging/stage --remove '$(DESTDIR)$(PREFIX)'

# The tests run binaries that the test cache knows nothing of.
test:
	go test -trimpath -count=1 -timeout 20m ./...

lint:
	test -z "$$(gofmt -l . | tee /dev/stderr)"
	golangci-lint run --build-tags stress
	mandoc -Tlint -Wwarning man/*.[157]

demo:
	go run -trimpath ./demo

bench:
	go run -trimpath ./bench $(BENCH)

stress:
	go test -trimpath -count=1 -timeout 2h -p 1 -tags stress -run Stress -v ./...

dist:
	packaging/dist '$(VERSION)'

clean:
	rm -rf bin build dist
