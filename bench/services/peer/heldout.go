package main

import (
	"encoding/binary"
	"sync"
	"time"
)

type node struct {
	left, right *node
	key, value  uint64
}

func (tree *node) insert(key, value uint64) *node {
	switch {
	case tree == nil:
		return &node{key: key, value: value}
	case key == tree.key:
		return &node{tree.left, tree.right, key, value}
	case key < tree.key:
		return &node{tree.left.insert(key, value), tree.right, tree.key, tree.value}
	}
	return &node{tree.left, tree.right.insert(key, value), tree.key, tree.value}
}

func (tree *node) find(key uint64) uint64 {
	for tree != nil {
		switch {
		case key == tree.key:
			return tree.value
		case key < tree.key:
			tree = tree.left
		default:
			tree = tree.right
		}
	}
	return 0
}

func persistent(n uint64) uint64 {
	const kept = 1024
	return inParallel(2, func(id uint64) (sum uint64) {
		random := generator(id)
		versions := make([]*node, kept)
		var tree *node
		for i := range n {
			key, number := random.draw(), random.draw()
			tree = tree.insert(key%n, number)
			versions[i%kept] = tree
			sum += versions[key%kept].find(number % n)
		}
		return sum
	})
}

type event struct {
	earlier *event
	number  uint64
}

func (e *event) total() (sum uint64) {
	for ; e != nil; e = e.earlier {
		sum += e.number
	}
	return sum
}

func session(inbox <-chan uint64) (sum uint64) {
	const remembered, idle = 8, time.Minute
	var events *event
	timer := time.NewTimer(idle)
	for count := 1; ; count++ {
		select {
		case number, open := <-inbox:
			if !open {
				return sum + events.total()
			}
			events = &event{events, number}
		case <-timer.C:
			return sum + events.total()
		}
		if count%remembered == 0 {
			sum, events = sum+events.total(), nil
		}
		timer.Reset(idle)
	}
}

func sessions(n uint64) uint64 {
	const count, senders = 20000, 4
	inboxes, results := make([]chan uint64, count), make(chan uint64)
	for i := range inboxes {
		inboxes[i] = make(chan uint64, 4)
		go func() { results <- session(inboxes[i]) }()
	}
	sum := inParallel(senders, func(id uint64) uint64 {
		random := generator(id)
		for range n {
			number := random.draw()
			inboxes[number%count] <- number
		}
		return 0
	})
	for _, inbox := range inboxes {
		close(inbox)
		sum += <-results
	}
	return sum
}

type element struct {
	first, second *element
	text          []byte
}

func build(number, depth uint64) *element {
	if depth == 0 {
		return nil
	}
	e := &element{build(number*3+1, depth-1), build(number*5+2, depth-1), make([]byte, 8+number%56)}
	e.text[0] = byte(number)
	return e
}

func (e *element) measure() uint64 {
	if e == nil {
		return 0
	}
	return uint64(len(e.text)) + uint64(e.text[0]) + e.first.measure() + e.second.measure()
}

func fanout(n uint64) uint64 {
	const clients, backEnds, depth = 16, 8, 4
	return inParallel(clients, func(id uint64) (sum uint64) {
		random := generator(id)
		for range n {
			answers := make(chan *element, backEnds)
			for range backEnds {
				number := random.draw()
				go func() { answers <- build(number, depth) }()
			}
			for range backEnds {
				sum += (<-answers).measure()
			}
		}
		return sum
	})
}

func subscriber(queue <-chan []byte) (sum uint64) {
	for message := range queue {
		sum += uint64(len(message)) + binary.LittleEndian.Uint64(message)
	}
	return sum
}

func broadcast(n uint64) uint64 {
	const publishers, subscribers, audience, logged = 4, 128, 16, 65536
	queues, results := make([]chan []byte, subscribers), make(chan uint64)
	for i := range queues {
		queues[i] = make(chan []byte, queueLength)
		go func() { results <- subscriber(queues[i]) }()
	}
	var lock sync.Mutex
	var appended uint64
	history := make([][]byte, logged)
	sum := inParallel(publishers, func(id uint64) uint64 {
		random := generator(id)
		for range n {
			number := random.draw()
			message := make([]byte, 64+number%1984)
			binary.LittleEndian.PutUint64(message, number)
			lock.Lock()
			history[appended%logged] = message
			appended++
			lock.Unlock()
			for i := range uint64(audience) {
				queues[(number+i)%subscribers] <- message
			}
		}
		return 0
	})
	for _, queue := range queues {
		close(queue)
		sum += <-results
	}
	return sum + appended
}
