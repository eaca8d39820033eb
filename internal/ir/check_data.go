package ir

import "strings"

func (c *checker) checkData() {
	var size uint64
	for _, d := range c.m.Data {
		size += WordSize
		for i := range d.Items {
			item := &d.Items[i]
			size += min(item.MaxSize(), MaxDataSize)
			if size > MaxDataSize {
				c.errorf(item.Pos, "data takes more than %d MiB", MaxDataSize>>20)
				return
			}
			switch {
			case item.Kind == ItemAlign && (item.Value == 0 || item.Value&(item.Value-1) != 0 || item.Value > MaxAlignment):
				c.errorf(item.Pos, "alignment must be a power of two from 1 to %d", MaxAlignment)
			case item.Kind == ItemNumber && item.Value > item.Type.Mask():
				c.errorf(item.Pos, "%d does not fit in %s", item.Value, item.Type)
			case d.Section == BSS && !item.isZero():
				c.errorf(item.Pos, `a "bss" section holds only zeros; use "data"`)
			case d.Section == Roots && !item.isWords():
				c.errorf(item.Pos, `a "roots" section holds only words and gcptrs`)
			case item.Kind == ItemAddress && d.Section == ThreadLocal:
				c.errorf(item.Pos, `a "tls" section cannot start with an address in it`)
			case item.Kind == ItemAddress && c.m.Symbols[item.Symbol].ThreadLocal:
				c.errorf(item.Pos, "'%s' is thread-local, so its address is no constant", c.m.Symbols[item.Symbol].Name)
			case item.Kind == ItemAddress && item.Signature != 0:
				c.checkPointsTo(item.Signature, item.Symbol, item.Pos)
			}
		}
	}
}

func (item *Item) isZero() bool {
	return item.Kind != ItemAddress && (item.Kind != ItemNumber || item.Value == 0) && strings.Trim(item.Bytes, "\x00") == ""
}

func (item *Item) isWords() bool {
	switch item.Kind {
	case ItemNumber:
		return item.Type.Plain() == I64
	case ItemZeros:
		return item.Value%WordSize == 0
	}
	return item.Kind != ItemBytes
}
