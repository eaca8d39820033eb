package main

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cmmc/cmmc/bench/internal/measure"
)

// workload is a row of the table. threads/README.md defines them.
type workload struct {
	name, n, checksum string
	operations        float64
	cores             int
}

var workloads = []workload{
	{"switch", "30000000", "450000015000000", 6e7, 1},
	{"yield", "1000", "50005000000", 1e7, 1},
	{"ring", "10000000", "361", 1e7, 1},
	{"spawn", "1000000", "500000500000", 1e6, 1},
	{"skynet", "1000000", "499999500000", 1111111, 1},
	{"skynet", "1000000", "499999500000", 1111111, 2},
	{"deep", "10000000", "391891520", 1e7, 1},
	{"trees", "18", "96454593437880", 68332206, 1},
}

const hugePages = "GLIBC_TUNABLES=glibc.malloc.hugetlb=1"

// threadPeer is another runtime. In its command lines, @ stands for the directory that it is built in.
type threadPeer struct {
	name, tool, source string
	build              []string
	// line returns the command for a workload at the fastest settings found, with %s in place of the
	// arguments, or "" if the peer does not take part.
	line func(w workload) string
}

var threadPeers = []threadPeer{
	{"Go", "go", "peer.go", []string{"env GOWORK=off go build -o @/go @/peer.go"}, func(w workload) string {
		return fmt.Sprintf("GOMAXPROCS=%d GOGC=%s @/go %%s", w.cores, pick(w, "800", map[string]string{"spawn": "off"}))
	}},
	{"GHC", "ghc", "Peer.hs", []string{
		"ghc -v0 -O2 -rtsopts -outputdir @/hs @/Peer.hs -o @/ghc1",
		"ghc -v0 -O2 -rtsopts -outputdir @/hs -threaded -with-rtsopts=-N2 @/Peer.hs -o @/ghc2",
	}, func(w workload) string {
		flags := pick(w, "", map[string]string{
			"yield": "-A128m -ki512", "spawn": "-A1g -ki512", "skynet": "-A1g -ki512", "deep": "-A256m", "trees": "-A128m",
		})
		return unless(w.name == "switch", fmt.Sprintf("@/ghc%d %%s +RTS %s", w.cores, flags))
	}},
	{"Erlang", "erlc", "peer_bench.erl", []string{"erlc -o @ @/peer_bench.erl"}, func(w workload) string {
		heap := pick(w, "+hms 16", map[string]string{"ring": "", "deep": "+hms 16000000", "trees": "+hms 16000000"})
		return unless(w.name == "switch", fmt.Sprintf(
			"erl +S %d +P 2000000 %s -noinput -pa @ -eval peer_bench:main(init:get_plain_arguments()) -extra %%s", w.cores, heap))
	}},
	{"OCaml", "ocamlopt", "peer.ml", []string{"ocamlopt -O3 -unsafe -inline 200 @/peer.ml -o @/ocaml"}, func(w workload) string {
		const tuned = hugePages + " OCAMLRUNPARAM=s="
		return unless(w.cores > 1, pick(w, "", map[string]string{
			"yield": tuned + "4M", "spawn": tuned + "32M,o=400", "deep": tuned + "32M,o=400", "trees": tuned + "16M,o=400",
		})+" @/ocaml %s")
	}},
	{"Boost", "g++", "peer.cpp", []string{
		"g++ -std=c++17 -O2 -DNDEBUG -static @/peer.cpp -lboost_context -o @/boost",
	}, func(w workload) string {
		return unless(w.cores > 1 || w.name == "trees", hugePages+" @/boost %s")
	}},
}

func pick(w workload, otherwise string, byName map[string]string) string {
	if setting, ok := byName[w.name]; ok {
		return setting
	}
	return otherwise
}

func unless(absent bool, line string) string {
	if absent {
		return ""
	}
	return line
}

// counts reports whether a peer can be the best at a workload. Boost's stacks do not grow, and neither
// it nor OCaml has a scheduler for skynet to test.
func (p threadPeer) counts(w workload) bool {
	return !slices.Contains([]string{"Boost deep", "Boost skynet", "OCaml skynet"}, p.name+" "+w.name)
}

// words splits a command line, and puts the scratch directory in it.
func (b *bench) words(line string) []string {
	words := strings.Fields(line)
	for i := range words {
		words[i] = strings.Replace(words[i], "@", b.scratch, 1)
	}
	return words
}

func (b *bench) buildThreadPeer(p threadPeer) error {
	if _, err := exec.LookPath(p.tool); err != nil {
		return err
	}
	text, err := os.ReadFile(filepath.Join("threads", "peers", p.source))
	if err != nil {
		return err
	}
	if err := os.WriteFile(b.temporary(p.source), text, 0o666); err != nil {
		return err
	}
	for _, line := range p.build {
		if err := execute(b.words(line)...); err != nil {
			return err
		}
	}
	return nil
}

// warmed is a job that runs a command line twice in a row: in a virtual machine, memory that has lain
// free costs far more to touch.
func warmed(line []string, checksum string) measure.Job {
	once := func() (measure.Cost, error) { return runPrinting(checksum+"\n", line...) }
	return func() (measure.Cost, error) {
		best := measure.Race(2, once)[0]
		return best.Cost, best.Err
	}
}

func (b *bench) threads() error {
	headings := []string{"ns per operation", "cmmc"}
	var peers []threadPeer
	for _, p := range threadPeers {
		if err := b.buildThreadPeer(p); err != nil {
			fmt.Fprintf(b.out, "%s is left out: %v\n", p.name, err)
			continue
		}
		peers, headings = append(peers, p), append(headings, p.name)
	}
	for _, w := range workloads {
		if err := execute(b.compileCommand("threads/"+w.name+".cmm", "-o", b.temporary(w.name))...); err != nil {
			return err
		}
	}
	table := measure.NewTable(b.out, append(headings, "speed-up")...)
	for _, w := range workloads {
		if b.only.MatchString(w.name) {
			b.raceWorkload(table, w, peers)
		}
	}
	return nil
}

// raceWorkload times each program with the workload, and with nothing to do.
func (b *bench) raceWorkload(table *measure.Table, w workload, peers []threadPeer) {
	ours := fmt.Sprintf("CMMC_CAPABILITIES=%d @/", w.cores)
	jobs := []measure.Job{warmed(b.words(ours+w.name+" "+w.n), w.checksum), warmed(b.words(ours+"deep 0"), "0")}
	for _, p := range peers {
		if line := p.line(w); line != "" {
			jobs = append(jobs, warmed(b.words(fmt.Sprintf(line, w.name+" "+w.n)), w.checksum),
				warmed(b.words(fmt.Sprintf(line, "deep 0")), "0"))
		}
	}
	results := measure.Race(b.runs, jobs...)
	next := func() (nanoseconds, bytes float64) {
		full, empty := results[0], results[1]
		results = results[2:]
		if !b.succeeded(full.Err) || !b.succeeded(empty.Err) {
			return math.NaN(), math.NaN()
		}
		time := full.CPU - empty.CPU
		if w.cores > 1 {
			time = full.Wall - empty.Wall
		}
		return float64(time) / w.operations, float64(full.Memory-empty.Memory) / w.operations
	}

	time, size := next()
	times, sizes, counted := []float64{time}, []float64{size}, []bool{false}
	for _, p := range peers {
		time, size = math.NaN(), math.NaN()
		if p.line(w) != "" {
			time, size = next()
		}
		times, sizes, counted = append(times, time), append(sizes, size), append(counted, p.counts(w))
	}
	title := w.name
	if w.cores > 1 {
		title = fmt.Sprintf("%s, %d cores", w.name, w.cores)
	}
	table.Row(comparison(title, times, counted, 1)...)
	if w.name == "spawn" {
		table.Row(comparison("spawn, bytes", sizes, counted, 0)...)
	}
}

// comparison is a row of costs, ours first, and then how far ours is below the least that counts.
func comparison(title string, costs []float64, counted []bool, decimals int) []string {
	row, best := []string{title}, math.NaN()
	for i, cost := range costs {
		cell := measure.Number(cost, decimals)
		switch {
		case math.IsNaN(cost) || i == 0:
		case !counted[i]:
			cell = "(" + cell + ")"
		case math.IsNaN(best) || cost < best:
			best = cost
		}
		row = append(row, cell)
	}
	return append(row, measure.Number(best/costs[0], 1))
}
