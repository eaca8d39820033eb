package main

// These services load the collector.

const workers = 4

type entry struct {
	next  *entry
	value []byte
	key   uint64
}

// table is chained as cache.cmm's is, so that the runtimes are compared and not two hash tables.
type table []*entry

func (t table) bucket(key uint64) **entry { return &t[key*0x9e3779b97f4a7c15>>32%uint64(len(t))] }

func (t table) find(key uint64) *entry {
	e := *t.bucket(key)
	for e != nil && e.key != key {
		e = e.next
	}
	return e
}

func (t table) put(key, number uint64) {
	value := make([]byte, 32+number%224)
	value[0] = byte(number)
	if e := t.find(key); e != nil {
		e.value = value
		return
	}
	bucket := t.bucket(key)
	*bucket = &entry{*bucket, value, key}
}

func cache(n uint64) uint64 {
	return inParallel(workers, func(id uint64) (sum uint64) {
		shard, random := make(table, n), generator(id)
		for key := range n {
			shard.put(key, random.draw())
		}
		for i := range 4 * n {
			key, number := random.draw()%n, random.draw()
			if i%2 == 0 {
				shard.put(key, number)
			} else {
				value := shard.find(key).value
				sum += uint64(len(value)) + uint64(value[0])
			}
		}
		return sum
	})
}

type record struct{ version, amount uint64 }

func array(n uint64) uint64 {
	records := make([]*record, workers*n)
	return inParallel(workers, func(id uint64) (sum uint64) {
		own, random := records[id*n:][:n], generator(id)
		for i := range n {
			own[i] = &record{0, i}
		}
		for i := range 2 * n {
			index := random.draw() % n
			old := own[index]
			sum += old.version + old.amount
			own[index] = &record{old.version + 1, old.amount + i}
		}
		return sum
	})
}

func buffers(n uint64) uint64 {
	const slots, stride = 1024, 256
	return inParallel(workers, func(id uint64) (sum uint64) {
		kept, random := make([][]byte, slots), generator(id)
		for range n {
			size := uint64(64) << (random.draw() % 12)
			number := random.draw()
			buffer := make([]byte, size+number%size)
			for offset := 0; offset < len(buffer); offset += stride {
				buffer[offset] = byte(number)
			}
			slot := random.draw() % slots
			if old := kept[slot]; old != nil {
				sum += uint64(len(old)) + uint64(old[0])
			}
			kept[slot] = buffer
		}
		return sum
	})
}

type field struct {
	rest        *field
	tag, amount uint64
}

func parseFields(number, count uint64) (f *field) {
	for ; count != 0; count-- {
		f = &field{f, count, number >> count}
	}
	return f
}

func (f *field) total() (sum uint64) {
	for ; f != nil; f = f.rest {
		sum += f.tag * f.amount
	}
	return sum
}

func events(n uint64) uint64 {
	const parsers, slots, rawFields, keptFields = 2, 100_000, 12, 4
	return inParallel(parsers, func(id uint64) (sum uint64) {
		kept, random := make([]*field, slots), generator(id)
		for range n {
			digest := parseFields(parseFields(random.draw(), rawFields).total(), keptFields)
			slot := random.draw() % slots
			sum += kept[slot].total()
			kept[slot] = digest
		}
		return sum
	})
}
