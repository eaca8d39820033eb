# Compiles each file by itself, and links the objects with cmmc alone.
CMMC ?= cmmc
CMMFLAGS ?= -O2

objects := main.o primes.o

primes: $(objects)
	$(CMMC) compile $(CMMFLAGS) $^ -o $@

%.o: %.cmm
	$(CMMC) compile $(CMMFLAGS) -c -MD $< -o $@

clean:
	$(RM) primes $(objects) $(objects:.o=.d)

.PHONY: clean

-include $(objects:.o=.d)
