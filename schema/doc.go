// Package schema holds only tests. They have each tested Codex generate the schemas of its protocol
// and of its rollout files, and compare them with the source of every package of cx.
//
// Nothing needs registering: methods, types and values are found by type-checking the source.
// testdata/absent.txt lists all that cx uses and a version lacks. testdata/vocabulary.txt lists all
// that the latest version can say to cx. To take on a new Codex, change codextest.Latest, run
//
//	go test ./schema -update
//
// and read the difference in vocabulary.txt.
package schema
