//go:build linux

package rts_test

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/cmmc/cmmc/internal/testing/testenv"
)

func TestEchoServer(t *testing.T) {
	testenv.EachTarget(t, func(t *testing.T, target string) {
		connections := testenv.MoreInCI(1_500, 10_000)
		if target != runtime.GOARCH {
			connections = 200
		}
		var limit syscall.Rlimit
		if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit); err != nil || limit.Cur < uint64(connections)+1000 {
			testenv.Missing(t, fmt.Sprintf("a limit of %d open files", connections+1000))
		}
		server := build(t, target, "../examples/echo.cmm", false)
		for _, capabilities := range []string{"1", "2"} {
			t.Run(capabilities, func(t *testing.T) {
				holdConnections(t, server.listen(t, "CMMC_CAPABILITIES="+capabilities), connections)
			})
		}
	})
}

// listen starts a server that prints its port, and returns its address.
func (p program) listen(t *testing.T, settings ...string) string {
	cmd := p.command(t, settings)
	stdout, err := cmd.StdoutPipe()
	testenv.Check(t, err)
	testenv.Check(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // it has been killed
	port, err := bufio.NewReader(stdout).ReadString('\n')
	testenv.Check(t, err)
	return net.JoinHostPort("127.0.0.1", strings.TrimSpace(port))
}

func holdConnections(t *testing.T, address string, count int) {
	deadline, connections := time.Now().Add(hangLimit), make([]*net.TCPConn, count)
	echo := func(c net.Conn, message []byte) {
		go func() { _, _ = c.Write(message) }() // a failure shows as a short read
		reply := make([]byte, len(message))
		_, err := io.ReadFull(c, reply)
		testenv.Check(t, err)
		if !bytes.Equal(reply, message) {
			t.Fatalf("sent %.40q, and got %.40q", message, reply)
		}
	}
	for i := range connections {
		c, err := (&net.Dialer{Deadline: deadline}).DialContext(t.Context(), "tcp", address)
		testenv.Check(t, err)
		t.Cleanup(func() { _ = c.Close() })
		connections[i] = c.(*net.TCPConn)
		testenv.Check(t, c.SetDeadline(deadline))
		testenv.Check(t, connections[i].SetLinger(0)) // so that no port is left waiting
		echo(c, []byte("hello"))
	}
	for i, c := range connections {
		echo(c, fmt.Append(nil, "still there, ", i))
	}
	echo(connections[0], bytes.Repeat([]byte("more than a socket holds"), 1<<19))
}

func TestStackCopyingExample(t *testing.T) {
	testenv.EachTarget(t, func(t *testing.T, target string) {
		out, err := build(t, target, "../examples/stack-copying.cmm", false).run(t, nil)
		if rows := regexp.MustCompile(`(?m)^ +10* +\d+\.\d +\d+\.\d$`).FindAllString(out, -1); err != nil || len(rows) != 5 {
			t.Errorf("want two costs at each of five depths, got %v and:\n%s", err, out)
		}
	})
}

func TestWorkloads(t *testing.T) {
	testenv.EachTarget(t, func(t *testing.T, target string) {
		for _, w := range []struct{ name, n, checksum string }{
			{"switch", "1000", "500500"},
			{"yield", "3", "150015000"},
			{"ring", "10000", "444"},
			{"spawn", "100000", "5000050000"},
			{"skynet", "100000", "4999950000"},
			{"deep", "10000000", "391891520"},
			{"trees", "12", "14957760696"},
		} {
			p := build(t, target, "../bench/threads/"+w.name+".cmm", false)
			for _, setting := range []string{"CMMC_CAPABILITIES=1", "CMMC_CAPABILITIES=2"} {
				if out, err := p.run(t, []string{setting}, w.n); err != nil || out != w.checksum+"\n" {
					t.Errorf("%s with %s: want %s, got %v and:\n%s", w.name, setting, w.checksum, err, out)
				}
			}
		}
	})
}
