package main

// These services load the scheduler.

import (
	"encoding/binary"
	"io"
	"net"
	"sync"
	"time"
)

// queueLength is the buffer that a Go programmer would give a busy channel.
const queueLength = 64

type message struct{ sequence, payload uint64 }

func pipeline(n uint64) (sum uint64) {
	const stages = 6
	source := make(chan message, queueLength)
	go func() {
		for i := range n {
			source <- message{i, i}
		}
		close(source)
	}()
	last := source
	for range stages {
		from, to := last, make(chan message, queueLength)
		go func() {
			for m := range from {
				to <- message{m.sequence, m.payload*31 + m.sequence}
			}
			close(to)
		}()
		last = to
	}
	for m := range last {
		sum = sum*3 + m.payload
	}
	return sum
}

func lock(n uint64) uint64 {
	const tellers, accounts, rounds = 64, 1024, 20
	var mutex sync.Mutex
	var ledger [accounts]uint64
	sum := inParallel(tellers, func(id uint64) uint64 {
		random := generator(id)
		for range n {
			var number, amount uint64
			for range rounds {
				number = random.draw()
				amount += number % 8
			}
			mutex.Lock()
			ledger[number%accounts] -= amount
			ledger[number/accounts%accounts] += amount
			mutex.Unlock()
		}
		return 0
	})
	for _, balance := range ledger {
		sum = sum*31 + balance
	}
	return sum
}

type request struct {
	reply         chan uint64
	number, tries uint64
}

func ask(queue chan<- request, number uint64) uint64 {
	for tries := uint64(0); ; tries++ {
		reply := make(chan uint64, 1)
		queue <- request{reply, number, tries}
		select {
		case answer := <-reply:
			return answer
		case <-time.After(10 * time.Millisecond):
		}
	}
}

func timeouts(n uint64) uint64 {
	const clients, servers = 200, 8
	queue := make(chan request, queueLength)
	for range servers {
		go func() {
			for r := range queue {
				if r.tries != 0 || r.number%1000 != 0 {
					r.reply <- 2*r.number + 1
				}
			}
		}()
	}
	return inParallel(clients, func(id uint64) (sum uint64) {
		random := generator(id)
		for range n {
			sum += ask(queue, random.draw())
		}
		return sum
	})
}

const messageBytes = 128

func answer(connection net.Conn) {
	defer connection.Close()
	buffer := make([]byte, messageBytes)
	for {
		if _, err := io.ReadFull(connection, buffer); err != nil {
			return
		}
		binary.LittleEndian.PutUint64(buffer, 2*binary.LittleEndian.Uint64(buffer)+1)
		_, err := connection.Write(buffer)
		check(err)
	}
}

func loopback(n uint64) uint64 {
	const clients = 50
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(err)
	go func() {
		for {
			connection, err := listener.Accept()
			check(err)
			go answer(connection)
		}
	}()
	return inParallel(clients, func(id uint64) (sum uint64) {
		connection, err := net.Dial("tcp", listener.Addr().String())
		check(err)
		defer connection.Close()
		buffer, random := make([]byte, messageBytes), generator(id)
		for range n {
			binary.LittleEndian.PutUint64(buffer, random.draw())
			_, err := connection.Write(buffer)
			check(err)
			_, err = io.ReadFull(connection, buffer)
			check(err)
			sum += binary.LittleEndian.Uint64(buffer)
		}
		return sum
	})
}

type command struct {
	reply  chan uint64
	number uint64
}

func device(commands <-chan command, stop <-chan struct{}) {
	const patience = time.Second
	watchdog := time.NewTimer(patience)
	for {
		select {
		case c := <-commands:
			c.reply <- 3 * c.number
		case <-stop:
			return
		case <-watchdog.C:
		}
		watchdog.Reset(patience)
	}
}

func devices(n uint64) uint64 {
	const count, operators, backlog = 10_000, 2_000, 4
	all := make([]chan command, count)
	for i := range all {
		all[i] = make(chan command, backlog)
		go device(all[i], make(chan struct{}))
	}
	return inParallel(operators, func(id uint64) (sum uint64) {
		random, reply := generator(id), make(chan uint64, 1)
		for range n {
			number := random.draw()
			all[number%count] <- command{reply, number}
			sum += <-reply
		}
		return sum
	})
}
