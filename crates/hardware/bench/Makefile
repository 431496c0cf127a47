# make check   simulates the circuit in rtl/ with Verilator, and compares it with the original C
# make lint    runs Verilator's lint on it
# make waves   also writes waves.vcd
# STALLS=SEED makes the memory answer late and hold back at random.
STALLS = 0
VERILATOR = verilator
SOURCES = --top-module $(TOP) $(wildcard rtl/*.v)

check: build/check
	build/check $(STALLS)

waves: build/check
	build/check $(STALLS) waves.vcd

lint:
	$(VERILATOR) --lint-only -Wall $(SOURCES)

build/check: $(wildcard rtl/*.v bench/*)
	mkdir -p build
	$(CC) -O2 -ffp-contract=off -fno-tree-vectorize -w -c bench/reference.i -o build/reference.o
	$(VERILATOR) --cc --exe --build --trace --prefix Vcircuit --Mdir build -o check --x-assign unique \
		-MAKEFLAGS "CXX=$(CXX) LINK=$(CXX) AR=$(AR)" -CFLAGS -std=c++17 -LDFLAGS "reference.o -ldl" \
		$(SOURCES) bench/bench.cpp bench/check.cpp

clean:
	rm -rf build waves.vcd

.PHONY: check waves lint clean
