package main

import (
	"context"
	"errors"
	"io/fs"
	"net/url"
	"path"
	"path/filepath"
	"strings"

	"cx/cmd/cx-supervise/internal/tree"
	"cx/lib/address"
	"cx/lib/cli"
	"cx/lib/fault"
)

var staleEvidence = fault.Kind{Code: "stale_evidence", Exit: fault.ExitRefused}

// evidenceFlag is the flag of every command that takes evidence.
type evidenceFlag struct {
	Evidence []string `long:"evidence" unquote:"false" value-name:"FILE" description:"A file or folder, which is hashed, or a URL; may be repeated"`
}

// evidence is a file or a folder as it once was, or a URL.
type evidence struct {
	Ref    string `json:"ref"`
	Digest string `json:"digest,omitempty"`
}

// gatherEvidence hashes the files that refs name on a host.
func gatherEvidence(ctx context.Context, tool *cli.Tool, host string, refs []string) ([]evidence, error) {
	var all []evidence
	for _, ref := range refs {
		e, err := evidenceOf(ctx, tool, host, ref)
		if err != nil {
			return nil, err
		}
		all = append(all, e)
	}
	return all, nil
}

func evidenceOf(ctx context.Context, tool *cli.Tool, host, ref string) (_ evidence, err error) {
	if strings.Contains(ref, "://") {
		if link, err := url.Parse(ref); err != nil || link.User != nil {
			return evidence{}, fault.Usage.Errorf("a URL given as evidence must be well formed, and hold no user name or password")
		}
		return evidence{Ref: ref}, nil
	}
	switch {
	case ref == "":
		return evidence{}, fault.Usage.Errorf("the name of a file is empty")
	case host == address.Local || host == address.Pty || host == address.Cloud:
		host = address.Local // these have no files of their own that cx could read
		if ref, err = filepath.Abs(ref); err != nil {
			return evidence{}, err
		}
	case !path.IsAbs(ref):
		return evidence{}, fault.Usage.Errorf("%q must be an absolute path on %s", ref, host)
	}
	snapshot, err := scanFiles(ctx, tool, host, tree.Selection{Cwd: "/", Paths: []string{ref}}, nothingKnown)
	if err != nil {
		return evidence{}, err
	}
	return evidence{ref, snapshot.Digest}, nil
}

// recheckEvidence refuses evidence that has changed.
func recheckEvidence(ctx context.Context, tool *cli.Tool, host string, all []evidence) error {
	for _, then := range all {
		if now, err := evidenceOf(ctx, tool, host, then.Ref); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		} else if now != then {
			return staleEvidence.Errorf("%s has changed since it was hashed", then.Ref)
		}
	}
	return nil
}

func refsOf(all []evidence) (refs []string) {
	for _, e := range all {
		refs = append(refs, e.Ref)
	}
	return refs
}
